package record

import (
	"cmp"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// maxNameBytes is the longest name that Kubernetes gives anything.
const maxNameBytes = 253

// Merge fills what source lacks from fallback.
func Merge(source, fallback model.Source) model.Source {
	return model.Source{
		Cluster:     cmp.Or(source.Cluster, fallback.Cluster),
		Namespace:   cmp.Or(source.Namespace, fallback.Namespace),
		Workload:    cmp.Or(source.Workload, fallback.Workload),
		Pod:         cmp.Or(source.Pod, fallback.Pod),
		Container:   cmp.Or(source.Container, fallback.Container),
		ContainerID: cmp.Or(source.ContainerID, fallback.ContainerID),
		Image:       cmp.Or(source.Image, fallback.Image),
	}
}

// Sanitize makes a source fit to keep: its own memory, printable and bounded. A
// pod's name outranks any label that names the workload, so that an operator
// has one name whichever input brings its lines and its Events.
func Sanitize(s model.Source) model.Source {
	if s.Pod != "" {
		s.Workload = ""
	}
	for _, name := range []*string{&s.Cluster, &s.Namespace, &s.Workload, &s.Pod, &s.Container, &s.ContainerID, &s.Image} {
		*name = strings.Clone(text.Cut(text.Printable(text.Cut(*name, maxNameBytes)), maxNameBytes))
	}
	return s
}

// FromTag reads a shipper's tag. One that is not a log file's path names the workload.
func FromTag(tag string) model.Source {
	if source, ok := fromPath(tag); ok {
		return source
	}
	return model.Source{Workload: tag}
}

func fromPath(path string) (model.Source, bool) {
	if len(path) > 4*maxNameBytes {
		return model.Source{}, false
	}
	// A tag has dots for the slashes of pods/<namespace>_<pod>_<uid>/<container>/<n>.log.
	if _, name, ok := strings.Cut(path, ".pods."); ok {
		uid := strings.LastIndexByte(name, '_') + 1
		path = "/" + name[:uid] + strings.Replace(name[uid:], ".", "/", 2)
	}
	return model.SourceFromPath(path)
}

// Labels works out a source from Loki's labels, OTLP's attributes or a
// record's kubernetes map. Of two labels that say the same, the first wins.
type Labels struct {
	named    model.Source // by labels that mean one thing
	implied  model.Source // by paths and compound labels
	app, job string
	service  string
	// imageName and imageTag are the two halves in which OpenTelemetry gives an image.
	imageName, imageTag string
}

// Set takes note of a label.
func (l *Labels) Set(name, value string) {
	name = strings.ReplaceAll(name, ".", "_")
	name = strings.TrimPrefix(strings.TrimPrefix(name, "k8s_"), "kubernetes_")
	var field *string
	switch name {
	case "cluster", "cluster_name":
		field = &l.named.Cluster
	case "namespace", "namespace_name", "pod_namespace":
		field = &l.named.Namespace
	case "pod", "pod_name":
		field = &l.named.Pod
	case "container", "container_name":
		field = &l.named.Container
	case "container_id", "docker_id":
		field, value = &l.named.ContainerID, value[strings.LastIndexByte(value, '/')+1:] // containerd://…
	case "container_image", "image":
		field = &l.named.Image
	case "container_image_name":
		field = &l.imageName
	case "container_image_tag", "container_image_tags":
		field = &l.imageTag
	case "deployment_name", "statefulset_name", "daemonset_name":
		field = &l.named.Workload
	case "app", "app_kubernetes_io_name":
		field = &l.app
	case "job":
		field = &l.job
	case "service_name":
		field = &l.service
	case "filename", "file", "log_file_path", "tag":
		source, _ := fromPath(value)
		l.implied = Merge(l.implied, source)
	case "instance": // Alloy's namespace/pod:container
		namespace, rest, _ := strings.Cut(value, "/")
		if pod, container, ok := strings.Cut(rest, ":"); ok && !strings.Contains(rest, "/") {
			l.implied = Merge(l.implied, model.Source{Namespace: namespace, Pod: pod, Container: container})
		}
	}
	if field != nil && *field == "" {
		*field = value
	}
}

// Source returns what the labels have said.
func (l *Labels) Source() model.Source {
	guess := model.Source{Workload: l.app}
	if namespace, name, ok := strings.Cut(l.job, "/"); ok && !strings.Contains(name, "/") { // Promtail's namespace/name
		guess = Merge(guess, model.Source{Namespace: namespace, Workload: name})
	}
	// Loki and the OpenTelemetry SDKs make up a service name where there is none.
	if l.service != l.job && !strings.HasPrefix(l.service, "unknown_service") {
		guess.Workload = cmp.Or(guess.Workload, l.service)
	}
	if guess.Image = l.imageName; l.imageName != "" && l.imageTag != "" {
		guess.Image += ":" + l.imageTag
	}
	return Merge(Merge(l.named, l.implied), guess)
}

// podCache remembers the last kubernetes map, which every record of a chunk repeats.
type podCache struct {
	field      Field
	source     model.Source
	recognised bool
}

// podOf reads a kubernetes map. It reports false for one that no shipper would write.
func (c *Collector) podOf(f Field) (model.Source, bool) {
	if f == c.pod.field {
		return c.pod.source, c.pod.recognised
	}
	if !f.isMap() || !c.spend(len(f.Value)) {
		return model.Source{}, false
	}
	pod := podCache{field: Field{Key: "kubernetes", Value: strings.Clone(f.Value), Encoding: f.Encoding}}
	var labels Labels
	pod.field.eachText(func(key, value string) {
		switch key {
		case "pod_name", "namespace_name", "container_name", "pod_id", "docker_id", "container_image", "host":
			pod.recognised = true
		}
		labels.Set(key, value)
	})
	pod.source = labels.Source()
	c.pod = pod
	return pod.source, pod.recognised
}
