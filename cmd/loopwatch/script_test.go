package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/loopwatch/loopwatch/internal/testing/bundletest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"loopwatch": main})
}

type scriptCommand = func(ts *testscript.TestScript, negated bool, args []string)

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/script", Cmds: map[string]scriptCommand{"exits": exits, "repeat": repeat, "pack": pack(t)}})
}

// exits CODE ARGS… runs loopwatch, which must exit with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := "exit status 0"
	if err := ts.Exec("loopwatch", args[1:]...); err != nil {
		got = err.Error()
	}
	if got != "exit status "+args[0] {
		ts.Fatalf("got %s", got)
	}
}

// pack ARCHIVE SIZE FILE… writes the files as a tar, cut to at most that many bytes.
func pack(t *testing.T) scriptCommand {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		size, err := strconv.Atoi(args[1])
		ts.Check(err)
		files := bundletest.Files{}
		for _, name := range args[2:] {
			files[name] = ts.ReadFile(name)
		}
		tar := files.Tar(t)
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(tar[:min(len(tar), size)]), 0o600))
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) || cmd.Short == "" {
			t.Errorf("the help of %s lacks a summary or an example", cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(newRootCommand())
}

func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("../../docs/*.md")
	all := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all[path] = string(content)
	}
	return all
}

func TestEveryRuleExampleInTheDocsWorks(t *testing.T) {
	found := 0
	for path, page := range pages(t) {
		for i, example := range regexp.MustCompile("(?s)```yaml rules\n(.*?)```").FindAllStringSubmatch(page, -1) {
			file := filepath.Join(t.TempDir(), fmt.Sprint(filepath.Base(path), "-", i+1, ".yaml"))
			if err := os.WriteFile(file, []byte(example[1]), 0o600); err != nil {
				t.Fatal(err)
			}
			verb := "check"
			if found++; strings.Contains(example[1], "tests:") {
				verb = "test"
			}
			if out, err := runToEnd(t, "rules", verb, file); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		}
	}
	if found == 0 {
		t.Error("no example was found")
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	all := pages(t)
	for path, page := range all {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(page, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			heading := regexp.MustCompile(`(?im)^#+ ` + strings.ReplaceAll(regexp.QuoteMeta(link[2]), "-", `\W+`) + `\W*$`)
			if _, err := os.Stat(target); err != nil || link[2] != "" && !heading.MatchString(all[target]) {
				t.Errorf("%s: the link %s is broken", path, link[0])
			}
		}
	}
}
