package bundle

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/archive"
	"github.com/loopwatch/loopwatch/internal/testing/bundletest"
)

type files = bundletest.Files

const (
	pod = "queues-7c9d5b8f64-x2lqp"
	uid = "0b6f2c1e-5d0a-4f7b-9a53-2f1c7e9d4a10"
)

func logOf(message string) string {
	return strings.Repeat(`{"level":"info","ts":"2019-03-02T09:00:00Z","msg":"`+message+`"}`+"\n", 3)
}

func open(t testing.TB, stdin string, paths ...string) *Contents {
	t.Helper()
	c, err := Open(t.Context(), paths, Options{Stdin: strings.NewReader(stdin), Limits: archive.DefaultLimits()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func read(t testing.TB, log Log) string {
	t.Helper()
	r, err := log.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	content, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// describe lists the logs' sources, with a star for one that is trusted, and counts what was passed over.
func describe(c *Contents) string {
	var all []string
	for _, log := range c.Logs {
		name := log.Source.Namespace + "/" + log.Source.Pod + "/" + log.Source.Container
		if log.Trusted {
			name += "*"
		}
		all = append(all, name)
	}
	slices.Sort(all)
	for _, reason := range Reasons() {
		if n := len(c.Skipped[reason]); n > 0 {
			all = append(all, fmt.Sprintf("(%d %s)", n, reason))
		}
	}
	return strings.Join(all, " ")
}

func section(namespace, pod, container, text string) string {
	about := "logs for container " + container + " of pod " + namespace + "/" + pod + " ====\n"
	return "==== START " + about + text + "==== END " + about
}

func TestEveryLayoutNamesItsPods(t *testing.T) {
	const manager = "ops/" + pod + "/manager"
	const podList = `{"kind":"PodList","items":[{"metadata":{"name":"` + pod + `","namespace":"ops"},"status":{"containerStatuses":[{"name":"manager"}]}}]}`
	const kubelet = "Mar 02 09:00:00 node kubenswrapper[7]: E0302 09:00:00.000000 7 a.go:1] Error syncing pod\n"
	a, b := logOf("a"), logOf("b")
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"must-gather": {files{
			"image/namespaces/ops/pods/" + pod + "/manager/manager/logs/current.log":           a,
			"image/namespaces/ops/pods/" + pod + "/manager/manager/logs/previous.log":          b,
			"image/namespaces/ops/pods/" + pod + "/manager/manager/logs/previous.insecure.log": b,
			"image/namespaces/ops/pods/" + pod + "/proxy/proxy/logs/previous.log":              "",
			"image/namespaces/ops/pods/etcd-node1/logs/etcd.log.gz":                            bundletest.Gzip(a),
			"image/namespaces/ops/core/services.yaml":                                          "---\napiVersion: v1\nitems: []\n",
			"image/host_service_logs/masters/network_service.log":                              a,
			"image/nodes/a/units.gz": bundletest.Gzip(kubelet), "image/nodes/a/info.tgz": bundletest.Gzip(files{"x.log": a}.Tar(t)),
			"image/version": "4.18\n", "event-filter.html": "<html>", "__MACOSX/._version": "\x00\x05\x16\x07\x00\x02\x00\x00",
		}, "ops/etcd-node1/etcd " + manager + " " + manager + " (1 archives) (2 node logs) (1 duplicates) (1 hidden files) (2 other files)"},
		"cluster-info": {files{
			"ops/" + pod + "/logs.txt": section("ops", pod, "manager", a) + section("ops", pod, "proxy", b), "ops/pods.json": podList,
		}, manager + " ops/" + pod + "/proxy"},
		"kind, with one copy made later": {files{
			"node/pods/ops_" + pod + "_" + uid + "/manager/0.log":                          a + b,
			"node/containers/" + pod + "_ops_manager-" + strings.Repeat("ab", 32) + ".log": a, "node/kubelet.log": a,
		}, manager + " (1 node logs) (1 duplicates)"},
		"troubleshoot": {files{
			"sb/cluster-resources/pods/logs/ops/" + pod + "/manager.log": a, "sb/cluster-resources/pods/logs/ops/" + pod + "/manager-previous.log": b,
			"sb/all-logs/" + pod + "/manager.log": a, "sb/saved.log": b,
		}, manager + " " + manager + " (2 duplicates)"},
		"a collector's folder, with manifests": {files{"app/" + pod + "/manager.log": a, "pods.json": podList}, manager},
		"Rancher": {
			files{"sb/logs/ops/" + pod + "/manager.log": a, "sb/logs/kube-system/etcd-node1/etcd.log": a, "sb/nodes/node1.zip": files{"a": a}.Zip(t, zip.Store)},
			"kube-system/etcd-node1/etcd " + manager + " (1 archives)",
		},
		"Rancher's log collector":     {files{"rke2/podlogs/ops-" + pod: a, "rke2/pods.json": podList}, "ops/" + pod + "/"},
		"a folder for each container": {files{"ops/" + pod + "/manager/current.log": a, "ops/" + pod + "/proxy": b}, manager + " ops/" + pod + "/proxy"},
		"pods with no random suffix":  {files{"ops/queues/manager.log": a, "ops/cache-0/cache.log": a}, "ops/cache-0/cache ops/queues/manager"},
		"one file for each container": {files{"ops_" + pod + "_manager_previous.log": a, "setup.log": b}, "//setup " + manager},
		"a folder for each kind":      {files{"ops/pod/" + pod + "/manager.log": a}, manager},
		"only StatefulSets":           {files{"ops/queues-0/ctl.log": a, "shop/web-0/nginx.log": b}, "ops/queues-0/ctl shop/web-0/nginx"},
		"a test's shards":             {files{"out/shard-0/a.log": a, "out/shard-1/b.log": b, "old/shard-0/c.log": a}, "//a* //b* //c*"},
		"a pod's name within a file's": {
			files{"logs-" + pod + "-manager-20260302-090000.log": a, "ops/" + pod + "_manager.previous.log": b, "pods.json": podList}, manager + " " + manager,
		},
		"no bundle": {
			files{"prod/2024-03-02/queues.log": a, "run-1/queues.log": a, "cache.log": a, pod + ".txt": b, "README.md": "hello", "a.yaml": "kind: Role\n"},
			"//cache* //queues* /" + pod + "/* (1 duplicates) (1 other files)",
		},
	} {
		tar := c.files.Tar(t)
		for form, found := range map[string]*Contents{
			"a folder": open(t, "", c.files.Folder(t)),
			"a tar":    open(t, "", bundletest.File(t, "b.tgz", bundletest.Gzip(tar))),
			"a zip":    open(t, "", bundletest.File(t, "b.zip", c.files.Zip(t, zip.Deflate))),
			"a pipe":   open(t, tar, "-"),
		} {
			if got := describe(found); got != c.want || len(found.Gaps) > 0 {
				t.Errorf("%s as %s:\n got %s %v\nwant %s", name, form, got, found.Gaps, c.want)
			}
		}
	}
}

func TestOfTwoCopiesTheLongerIsRead(t *testing.T) {
	short, long, other := logOf("a"), logOf("a")+logOf("b"), logOf("a")+logOf("c")
	found := open(t, "", files{"1/queues.log": short, "2/queues.log.gz": bundletest.Gzip(long), "3/queues.log": other}.Folder(t))
	if len(found.Logs) != 2 || read(t, found.Logs[0]) != long || read(t, found.Logs[1]) != other {
		t.Errorf("got %s", describe(found))
	}
}

func TestANamedFileIsTrustedAndNamedByItsLayout(t *testing.T) {
	path := bundletest.File(t, "namespaces/ops/pods/"+pod+"/manager/manager/logs/current.log", logOf("a"))
	one := bundletest.File(t, "logs.txt", section("shop", "web-0", "web", logOf("a")))
	if got, want := describe(open(t, "", path, one, bundletest.File(t, "kubelet.log", logOf("a")))), "//kubelet* ops/"+pod+"/manager* shop/web-0/web*"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestADumpInOneStream(t *testing.T) {
	unfinished := strings.TrimSuffix(logOf("b"), "\n")
	dump := "me@box:~$ kubectl cluster-info dump\n{\n  \"kind\": \"NodeList\",\n  \"items\": []\n}\n" + oldEvents + section("ops", pod, "manager", logOf("a")) + oldPods +
		"==== START logs for shop/web-0 ====\n" + unfinished + "==== END logs for shop/web-0 ====\nCluster info dumped to standard output\n"
	for name, text := range map[string]string{"as printed": dump, "with CR": strings.ReplaceAll(dump, "\n", "\r"), "from PowerShell": "\ufeff" + strings.ReplaceAll(dump, "\n", "\r\n")} {
		found := open(t, text, "-")
		if got := describe(found); got != "ops/"+pod+"/manager shop/web-0/" || len(found.Gaps) > 0 || len(found.Events) != 1 || len(found.Pods) != 1 {
			t.Fatalf("%s: got %s, %v, %d pods", name, got, found.Gaps, len(found.Pods))
		}
		if got := strings.ReplaceAll(read(t, found.Logs[1]), "\r", ""); got != unfinished {
			t.Errorf("%s: the last log is %q", name, got)
		}
	}
}

func TestALogThatFollowsManifestsIsRead(t *testing.T) {
	const klog = "I0302 09:00:00.000000 1 a.go:1] hello\n"
	for _, manifests := range []string{oldPods, yamlPod, "$ kubectl get pod -o yaml\n" + yamlPod + "me@box:~$ kubectl get events -o json\n" + oldEvents} {
		for _, log := range []string{logOf("a"), klog + klog} {
			found := open(t, manifests+log, "-")
			if describe(found) != "//stdin*" || strings.TrimSpace(read(t, found.Logs[0])) != strings.TrimSpace(log) || len(found.Pods) != 1 || len(found.Gaps) > 0 {
				t.Errorf("got %s, %d pods and %v of:\n%s", describe(found), len(found.Pods), found.Gaps, manifests+log)
			}
		}
	}
}

func TestLinksAreFollowedOnceOrNamed(t *testing.T) {
	dir := files{"logs/a.log": logOf("a"), "elsewhere/b.log": logOf("b")}.Folder(t)
	for name, target := range map[string]string{"team": "../elsewhere", "again": "../elsewhere", "same.log": "a.log", "up": "..", "x": "y", "y": "x"} {
		if err := os.Symlink(target, filepath.Join(dir, "logs", name)); err != nil {
			t.Fatal(err)
		}
	}
	if got, want := describe(open(t, "", filepath.Join(dir, "logs"))), "//a* //b* (3 links) (1 duplicates)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWhatCannotBeReadIsNamedAndTheRestIsKept(t *testing.T) {
	check := func(found *Contents, wantLogs, wantGap string) {
		t.Helper()
		if got := describe(found); got != wantLogs || len(found.Gaps) != 1 || !strings.Contains(found.Gaps[0].Error(), wantGap) {
			t.Errorf("got %s and %v, want %s and %q", got, found.Gaps, wantLogs, wantGap)
		}
	}
	tar := files{"a.log": logOf("a"), "b.log": strings.Repeat(logOf("b"), 1000)}.Tar(t)
	check(open(t, "", bundletest.File(t, "cut.tar", tar[:len(tar)/2])), "//a* //b*", "cut.tar is damaged or cut short")
	check(open(t, files{"a.log": logOf("a"), "b.log.gz": bundletest.Gzip(logOf("b"))[:20], "c.log": logOf("c")}.Tar(t), "-"), "//a* //b* //c*", "b.log.gz in stdin is damaged")
	check(open(t, "", files{"a.log": logOf("a"), "b.log": "\x00\x00\x00\x00"}.Folder(t)), "//a*", "b.log: this is not a text log")

	// Files that are compressed inside an archive share its limits.
	bomb := bundletest.Gzip(strings.Repeat(logOf("b"), 5000))
	limits := archive.Limits{MaxBytes: 1 << 20, MaxEntries: 10, MaxRatio: 1000}
	found, err := Open(t.Context(), []string{"-"}, Options{Limits: limits, Stdin: strings.NewReader(files{"a.log.gz": bomb, "b.log.gz": bomb, "c.log": logOf("c")}.Tar(t))})
	if err != nil {
		t.Fatal(err)
	}
	check(found, "//a* //b*", "stdin was read only in part, past a limit: it unpacks to more than 1 MiB")

	if os.Getuid() != 0 {
		dir := files{"a.log": logOf("a"), "b.log": logOf("b")}.Folder(t)
		if err := os.Chmod(filepath.Join(dir, "b.log"), 0); err != nil {
			t.Fatal(err)
		}
		check(open(t, "", dir), "//a*", "b.log could not be read: permission denied")
	}
}

func TestTheSpoolGoesOnInAFileThatHasNoName(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	var s spool
	defer s.Close()
	random := rand.NewChaCha8([32]byte{})
	for range 3 {
		want := make([]byte, spoolMemory/2+1)
		_, _ = random.Read(want)
		reopen, size, err := s.add(strings.NewReader(string(want)))
		if err != nil || size != int64(len(want)) || read(t, Log{Open: reopen}) != string(want) {
			t.Fatalf("%d bytes came back otherwise: %v", size, err)
		}
	}
	if left, _ := os.ReadDir(dir); s.file == nil || len(left) > 0 {
		t.Errorf("the file is %v, and the folder has %v", s.file, left)
	}
}

func TestAnInterruptedPipeKeepsWhatItHadRead(t *testing.T) {
	in, out := io.Pipe()
	defer out.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(out, logOf("a"))
		_, _ = out.Write(nil) // this returns once the first has been passed on
		interrupt()
	}()
	found, err := Open(ctx, []string{"-"}, Options{Stdin: in})
	if err != nil {
		t.Fatal(err)
	}
	r, _ := found.Logs[0].Open()
	if got, err := io.ReadAll(r); string(got) != logOf("a") || !errors.Is(err, context.Canceled) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestABundleIsDatedByItsManifestsOrElseItsLogs(t *testing.T) {
	for want, content := range map[int]files{2017: {"a.log": logOf("a"), "pods.json": oldPods}, 2019: {"a.log": logOf("a")}, 1: {"a.log": "I0302 09:00:00.000000 1 a.go:1] hello\n"}} {
		if got := open(t, "", content.Folder(t)).Date; got.Year() != want {
			t.Errorf("got %s, want the year %d", got.Format(time.DateOnly), want)
		}
	}
}

func FuzzOpen(f *testing.F) {
	all := files{"ops/" + pod + "/logs.txt": section("ops", pod, "manager", logOf("a")), "ops/events.yaml": yamlEvents, "ops/pods.json": oldPods}
	for _, seed := range []string{all.Tar(f), all.Zip(f, zip.Store), yamlEvents + all["ops/"+pod+"/logs.txt"] + oldEvents, yamlPod, yamlCRD} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		limits := archive.Limits{MaxBytes: 1 << 20, MaxEntries: 100, MaxRatio: 100}
		found, err := Open(t.Context(), []string{"-"}, Options{Stdin: strings.NewReader(data), Limits: limits})
		if err != nil {
			return
		}
		for _, log := range slices.Concat(found.Logs, found.Events) {
			if !log.Pipe && int64(len(read(t, log))) != log.Size {
				t.Errorf("%s is not of its size", log.Name)
			}
		}
	})
}
