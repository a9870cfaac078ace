package bundle

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
)

// placer names the pods of files that lie in no known layout.
type placer struct {
	// pods has the manifests' pods under each name that a file or folder may give them.
	pods map[string][]*Pod
	// trees has the folders that hold namespaces' folders.
	trees map[tree]bool
}

// tree is a folder, below a named path, that holds NAMESPACE/POD folders.
type tree struct {
	root *root
	path string
}

// placeFiles gives each file its source. Where one folder shows that its neighbours
// are pods, those whose names do not show it are taken for pods too.
func placeFiles(files []*file, pods []Pod) {
	p := placer{pods: map[string][]*Pod{}, trees: map[tree]bool{}}
	for i := range pods {
		pod := &pods[i]
		for _, name := range [...]string{pod.Name, pod.Namespace + "-" + pod.Name, pod.Namespace + "_" + pod.Name} {
			p.pods[name] = append(p.pods[name], pod)
		}
	}
	p.findStatefulSetTrees(files)
	for _, place := range [...]func(*file, []string) (model.Source, bool){p.inPodFolder, p.byFileName, p.byPodInName, p.besidePods} {
		for _, f := range files {
			if f.Named || f.place != unplaced {
				continue
			}
			if source, ok := place(f, strings.Split(f.path, "/")); ok {
				f.Source, f.place = p.correctByManifests(source), byTree
				f.root.isBundle = true
			}
		}
	}
	for _, f := range files {
		if !f.Named && f.place == unplaced {
			f.Source = sourceOfName(filepath.ToSlash(f.Name))
		}
	}
}

// findStatefulSetTrees finds the trees that have no pod with a random suffix. One folder
// named NAME-0 may be a test's first shard, but two of different names are StatefulSets' pods.
func (p *placer) findStatefulSetTrees(files []*file) {
	firstPod := map[tree]string{}
	for _, f := range files {
		parts := strings.Split(f.path, "/")
		at := slices.IndexFunc(parts[:len(parts)-1], func(part string) bool { return strings.HasSuffix(part, "-0") })
		if at < 1 || f.root.hasLayout {
			continue
		}
		t := tree{f.root, path.Join(parts[:at-1]...)}
		if firstPod[t] == "" {
			firstPod[t] = parts[at]
		} else if firstPod[t] != parts[at] {
			p.trees[t] = true
		}
	}
}

// inPodFolder finds the nearest folder around a file that is a pod's.
func (p *placer) inPodFolder(f *file, parts []string) (model.Source, bool) {
	const maxBelowPod = 4
	for at := len(parts) - 2; at >= max(0, len(parts)-1-maxBelowPod); at-- {
		pod, container := parts[at], containerIn(parts[at+1:])
		// A name with no random part needs a container that is kubebuilder's, or is named after it.
		ownContainer := container == "manager" || container != pod && container == model.WorkloadOf(pod) || parts[at+1] == "logs.txt"
		looksLikePod := at > 0 && ownContainer && !isGenericPart(pod) && layout.IsName(pod)
		if !looksLikePod && !hasRandomSuffix(pod) && p.pods[pod] == nil {
			continue
		}
		source := model.Source{Pod: pod, Container: container}
		for above := at - 1; above >= 0 && source.Namespace == ""; above-- {
			if !isGenericPart(parts[above]) && layout.IsName(parts[above]) {
				source.Namespace = parts[above]
			}
		}
		if source.Namespace == "nodes" { // a node's name can have a random suffix too
			continue
		}
		if at > 0 && source.Namespace == parts[at-1] && !f.root.hasLayout {
			p.trees[tree{f.root, path.Join(parts[:at-1]...)}] = true
		}
		return source, true
	}
	return model.Source{}, false
}

// byFileName reads NAMESPACE_POD_CONTAINER.log, and the name of a file that is a pod's by the manifests or by its folder.
func (p *placer) byFileName(f *file, _ []string) (model.Source, bool) {
	stem, folder := stemOf(f.path), path.Base(path.Dir(f.root.prefix+f.path))
	if ids := strings.Split(stem, "_"); len(ids) == 3 && (hasRandomSuffix(ids[1]) || p.pods[ids[0]+"_"+ids[1]] != nil || folder == "pods") {
		return model.Source{Namespace: ids[0], Pod: ids[1], Container: ids[2]}, true
	}
	return model.Source{Pod: stem}, f.head.isLog && p.pods[stem] != nil || folder == "podlogs"
}

// byPodInName finds the longest name of a manifest's pod within a file's, as in logs-POD-CONTAINER-DATE.log.
// The pod must have a suffix, since a name such as "web" could be there by chance.
func (p *placer) byPodInName(f *file, _ []string) (source model.Source, ok bool) {
	const maxWords = 32
	if len(p.pods) == 0 || !f.head.isLog && !hasLogSuffix(f.path) {
		return source, false
	}
	stem := stemOf(f.path)
	words := nameWord.FindAllStringIndex(stem, maxWords)
	for i, first := range words {
		for _, last := range words[i:] {
			name := stem[first[0]:last[1]]
			if pods := p.pods[name]; pods != nil && len(name) > len(source.Pod) && model.WorkloadOf(name) != name {
				source = model.Source{Pod: name, Container: pods[0].containerNamedBy(stem[min(last[1]+1, len(stem)):])}
			}
		}
	}
	return source, source.Pod != ""
}

// besidePods places a file that lies at NAMESPACE/POD in a known tree, whatever the pod's name.
func (p *placer) besidePods(f *file, parts []string) (model.Source, bool) {
	for at := len(parts) - 2; at >= 1; at-- {
		namespace, pod := parts[at-1], parts[at]
		if (f.head.isLog || hasLogSuffix(f.path)) && layout.IsName(namespace) && layout.IsName(pod) && p.trees[tree{f.root, path.Join(parts[:at-1]...)}] {
			return model.Source{Namespace: namespace, Pod: pod, Container: containerIn(parts[at+1:])}, true
		}
	}
	return model.Source{}, false
}

// correctByManifests corrects a source by the manifests. A folder above a pod's may be a collector's, and no namespace.
func (p *placer) correctByManifests(source model.Source) model.Source {
	pods := p.pods[source.Pod]
	at := slices.IndexFunc(pods, func(pod *Pod) bool { return pod.Namespace == source.Namespace })
	if at >= 0 || len(pods) == 1 {
		pod := pods[max(at, 0)]
		source.Namespace, source.Pod = pod.Namespace, pod.Name
	}
	return source
}
