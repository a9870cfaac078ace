package deploytest

import (
	"archive/tar"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"
)

// images are stand-ins for the stack's images, made of this machine's own
// programs, so that the test pulls nothing.
type images struct {
	// id begins the name of all that the test creates.
	id string
	// variables point the compose files at the stand-ins.
	variables map[string]string
}

func newImages(t *testing.T) images {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the stand-in images are made of this machine's programs, which must be Linux's")
	}
	busybox := need(t, "busybox")
	if _, err := output(command(need(t, "docker"), "version")); err != nil {
		t.Skip("no Docker engine answers: ", err)
	}
	const certificates = "/etc/ssl/certs/ca-certificates.crt"
	if _, err := os.Stat(certificates); err != nil {
		t.Skip("the Go stand-in needs this machine's CA certificates: ", err)
	}
	im := images{id: "lwtest" + strings.ToLower(rand.Text()[:8]), variables: map[string]string{}}
	im.variables["LOOPWATCH_IMAGE"] = im.id + "/loopwatch"
	t.Cleanup(func() {
		// The label also marks the Dockerfile's first stage, which has no name.
		run(t, "docker", "image", "prune", "--all", "--force", "--filter", "label="+im.id)
		_, _ = output(command("docker", "rmi", im.variables["LOOPWATCH_IMAGE"])) // Absent if the build failed.
	})
	shell := func(r rootfs) {
		r.program(busybox, "bin/busybox")
		for _, applet := range []string{"sh", "cat", "mkdir", "wget", "httpd"} {
			r.entry(tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + applet, Linkname: "busybox"}, nil)
		}
		r.entry(tar.Header{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777}, nil)
	}

	im.add(t, "GO_IMAGE", func(r rootfs) {
		shell(r)
		r.copy(certificates, certificates)
		r.toolchain()
		r.buildCache()
	}, `ENV PATH=/go/bin:/bin HOME=/tmp GOCACHE=/cache GOPROXY=file:///modules GOSUMDB=off GOTOOLCHAIN=local`,
		// Unpacked modules are then no part of any layer, which is slow to commit.
		"VOLUME /tmp")

	nats, err := exec.LookPath("nats-server")
	if err != nil {
		nats = filepath.Join(t.TempDir(), "nats-server")
		run(t, "go", "build", "-o", nats, "github.com/nats-io/nats-server/v2")
	}
	im.add(t, "NATS_IMAGE", func(r rootfs) {
		shell(r)
		r.program(nats, "bin/nats-server")
	})

	im.add(t, "WEBHOOK_IMAGE", func(r rootfs) {
		shell(r)
		r.script("www/cgi-bin/hook", `body=$(cat); printf '%s\n' "$body" >>/tmp/received; printf 'Content-Type: text/plain\r\n\r\nok'`)
	}, `CMD ["httpd", "-f", "-p", "8080", "-h", "/www"]`)

	if program, err := exec.LookPath("fluent-bit"); err == nil {
		im.add(t, "FLUENT_BIT_IMAGE", func(r rootfs) { r.program(program, "fluent-bit/bin/fluent-bit") }, `ENTRYPOINT ["/fluent-bit/bin/fluent-bit"]`)
	}
	if program, err := exec.LookPath("victoria-logs"); err == nil {
		im.add(t, "LOKI_IMAGE", func(r rootfs) {
			shell(r)
			r.program(program, "bin/victoria-logs")
			r.script("usr/bin/loki", `[ "$1" = -health ] && exec wget -qO- http://127.0.0.1:3100/health
exec victoria-logs -httpListenAddr=:3100 -storageDataPath=/loki`)
		}, `ENTRYPOINT ["/usr/bin/loki"]`)
	}
	return im
}

// add imports an image, with Dockerfile instructions, and names it in a variable.
func (im images) add(t *testing.T, variable string, fill func(rootfs), instructions ...string) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "image.tar"))
	must(t, err)
	r := rootfs{t, tar.NewWriter(file)}
	fill(r)
	must(t, r.tar.Close())
	must(t, file.Close())

	words := []string{"docker", "import", "--change", "LABEL " + im.id + "=true"}
	for _, instruction := range instructions {
		words = append(words, "--change", instruction)
	}
	im.variables[variable] = im.id + "/" + strings.ToLower(variable)
	run(t, append(words, file.Name(), im.variables[variable])...)
}

// rootfs is an image's file system.
type rootfs struct {
	t   *testing.T
	tar *tar.Writer
}

func (r rootfs) entry(header tar.Header, content []byte) {
	header.Name, header.Size, header.ModTime = strings.TrimPrefix(header.Name, "/"), int64(len(content)), time.Now()
	must(r.t, r.tar.WriteHeader(&header))
	_, err := r.tar.Write(content)
	must(r.t, err)
}

func (r rootfs) script(name, body string) {
	r.entry(tar.Header{Name: name, Mode: 0o755}, []byte("#!/bin/sh\n"+body+"\n"))
}

func (r rootfs) copy(from, to string) {
	content, err := os.ReadFile(from)
	must(r.t, err)
	r.entry(tar.Header{Name: to, Mode: 0o755}, content)
}

// program copies a program and its shared libraries.
func (r rootfs) program(from, to string) {
	r.copy(from, to)
	libraries, _ := output(command("ldd", from)) // Fails for a static program.
	for _, match := range regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(libraries, -1) {
		r.copy(match[1], match[1])
	}
}

// tree copies the files of a folder for which keep is true. Their names are relative, with slashes.
func (r rootfs) tree(from, to string, keep func(name string) bool) {
	must(r.t, fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && keep(name) {
			r.copy(filepath.Join(from, name), path.Join(to, name))
		}
		return err
	}))
}

// toolchain copies Go, and the project's dependencies in the form of a module proxy.
func (r rootfs) toolchain() {
	unneeded := regexp.MustCompile(`^(api|doc|misc|test|src/cmd)/|/testdata/|_test\.go$`)
	r.tree(run(r.t, "go", "env", "GOROOT"), "go", func(name string) bool { return !unneeded.MatchString(name) })

	modules, err := output(command("go", "mod", "download", "-json"))
	if err != nil {
		r.t.Skip("the Go stand-in needs every dependency: ", err)
	}
	r.tree(filepath.Join(run(r.t, "go", "env", "GOMODCACHE"), "cache", "download"), "modules", func(name string) bool {
		// Go also reads the go.mod files of versions that it does not build.
		return strings.HasSuffix(name, ".mod") || strings.Contains(modules, "/"+name+`"`)
	})
}

// buildCache compiles the binary's packages here, where the next run finds them
// again, and copies their entries of Go's cache. It only saves time: the
// Dockerfile compiles whatever it does not find.
func (r rootfs) buildCache() {
	list := command("go", "list", "-trimpath", "-deps", "-export", "-f", "{{if .Export}}{{.BuildID}} {{.Export}}{{end}}", "./cmd/loopwatch")
	list.Env = append(list.Env, "CGO_ENABLED=0")
	packages, err := output(list)
	must(r.t, err)
	cache := run(r.t, "go", "env", "GOCACHE")
	for line := range strings.SplitSeq(packages, "\n") {
		// A build id starts with the key of the entry that points to the compiled package.
		id, compiled, _ := strings.Cut(line, " ")
		key, _ := base64.RawURLEncoding.DecodeString(path.Dir(id))
		pointers, _ := filepath.Glob(fmt.Sprintf("%s/%.1x/%[2]x*-a", cache, key))
		for _, file := range pointers {
			r.copy(file, "cache"+strings.TrimPrefix(file, cache))
			r.copy(compiled, "cache"+strings.TrimPrefix(compiled, cache))
		}
	}
}
