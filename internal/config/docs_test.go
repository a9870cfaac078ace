package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

var (
	example = regexp.MustCompile("(?ms)^( *)```yaml loopwatch\n(.*?)^ *```")
	// commentedSetting matches the mark before an example in the shipped file.
	commentedSetting = regexp.MustCompile(`(?m)^( *)#([a-z]|  )`)
	fileSetting      = regexp.MustCompile(`(?m)\b(\w+_file): *[^\s,}]+`)
	// documented matches a table row, and takes its first cell.
	documented = regexp.MustCompile("(?m)^\\| (`[^|]+) \\|")
	sinkEntry  = regexp.MustCompile(`^sinks\.\w+\[\]\.`)
)

func readProjectFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("../..", path))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// everyKey also lists the keys within a list's entries, as in "forward.users[].username".
func everyKey(prefix string, section reflect.Value) []string {
	var keys []string
	for _, setting := range settingsOf(prefix, section) {
		keys = append(keys, setting.key)
		if kind := setting.value.Type(); kind.Kind() == reflect.Slice && kind.Elem().Kind() == reflect.Struct {
			keys = append(keys, everyKey(setting.key+"[]", reflect.Zero(kind.Elem()))...)
		}
	}
	return keys
}

func TestEverySettingIsDocumented(t *testing.T) {
	page, _, _ := strings.Cut(readProjectFile(t, "docs/configuration.md"), "\n## Metrics")
	_, page, _ = strings.Cut(page, "\n## Settings")
	used := map[string]bool{}
	for _, row := range documented.FindAllStringSubmatch(page, -1) {
		for key := range strings.SplitSeq(row[1], ", ") {
			used[strings.Trim(key, "`")] = false
		}
	}
	for _, key := range everyKey("", reflect.ValueOf(Config{})) {
		if _, ok := used[key]; !ok {
			key = sinkEntry.ReplaceAllString(key, "sinks.*[].")
		}
		if _, ok := used[key]; !ok {
			t.Errorf("docs/configuration.md has no row for %s", key)
		}
		used[key] = true
	}
	for key, isSetting := range used {
		if !isSetting {
			t.Errorf("docs/configuration.md has a row for %s, which is not a setting", key)
		}
	}
}

func TestDocumentedDefaultsAreTheRealOnes(t *testing.T) {
	page := readProjectFile(t, "docs/configuration.md")
	for _, setting := range settingsOf("", reflect.ValueOf(Default())) {
		stated := reflect.New(setting.value.Type()).Elem()
		if row := regexp.MustCompile("\\| `" + regexp.QuoteMeta(setting.key) + "` \\| `(.+?)` \\|").FindStringSubmatch(page); row != nil {
			if err := setScalar(setting.key, row[1], stated); err != nil {
				t.Errorf("%s: %v", setting.key, err)
			}
		}
		equal(t, "the documented default of "+setting.key, stated.Interface(), setting.value.Interface())
	}
}

// loadExample supplies the variables and files to which an example refers.
func loadExample(t *testing.T, content string) Config {
	t.Helper()
	valueFor := func(name string) string {
		switch name = strings.ToLower(name); {
		case strings.Contains(name, "nats"):
			return "nats://nats.example.com:4222"
		case strings.Contains(name, "signing"):
			return "whsec_" + strings.Repeat("A", 32)
		}
		return "https://example.com/credential"
	}
	variables := map[string]string{}
	for _, match := range reference.FindAllString(content, -1) {
		variables[strings.Trim(match, "${}")] = valueFor(match)
	}
	files := map[string]string{}
	content = fileSetting.ReplaceAllStringFunc(content, func(setting string) string {
		key, _, _ := strings.Cut(setting, ":")
		name := fmt.Sprint("file", len(files))
		files[name] = valueFor(setting)
		return key + ": " + name
	})
	flags := input{file: content, variables: variables}.prepare(t)
	for name, value := range files {
		writeFile(t, name, value)
	}
	return mustLoad(t, flags)
}

func TestExamplesInTheDocsLoad(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	readme, _ := filepath.Glob("../../README.md")
	found := 0
	for _, page := range append(pages, readme...) {
		page = strings.TrimPrefix(page, "../../")
		for i, match := range example.FindAllStringSubmatch(readProjectFile(t, page), -1) {
			found++
			t.Run(fmt.Sprint(page, "#", i+1), func(t *testing.T) { loadExample(t, match[2]) })
		}
	}
	if found == 0 {
		t.Error("no example was found")
	}
}

func TestShippedFile(t *testing.T) {
	content := readProjectFile(t, "configs/loopwatch.yaml")
	equal(t, "as shipped", loadExample(t, content), Default())

	cfg := loadExample(t, commentedSetting.ReplaceAllString(content, "$1$2"))
	equal(t, "with its examples in force, the webhook's name", cfg.Sinks.Webhook[0].Name, "pager")
}
