package config

import (
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"

	"github.com/loopwatch/loopwatch/internal/yamlfile"
)

// Load returns the validated settings. Each comes from its flag, else its
// variable, else the file, else its default; an empty variable counts as unset.
// The flags are those that AddFlags added. The error lists every mistake, with its place.
func Load(flags *pflag.FlagSet) (Config, error) {
	return layers{Viper: viper.New(), flags: flags, variables: true}.load()
}

// LoadFlags is Load with no variables, for a command that must not act on a real deployment's settings.
func LoadFlags(flags *pflag.FlagSet) (Config, error) {
	return layers{Viper: viper.New(), flags: flags}.load()
}

// layers lays the flags, the variables and the file over each other, and viper picks the value of each setting.
type layers struct {
	*viper.Viper
	flags     *pflag.FlagSet
	variables bool
}

func (l layers) load() (Config, error) {
	cfg := Default()
	cfg.origins = origins{}
	root := reflect.ValueOf(&cfg).Elem()
	if err := l.bind(append(allKeys(), FileFlag)); err != nil {
		return Config{}, err
	}
	d := &decoder{origins: cfg.origins, file: l.GetString(FileFlag)}
	if d.file != "" {
		if err := d.layFile(l.Viper, root); err != nil {
			return Config{}, err
		}
	}
	for _, setting := range settingsOf("", root) {
		switch source := l.sourceName(setting.key); {
		case l.isEmptySinkFlag(setting.key):
			d.problems = append(d.problems, yamlfile.Problem{
				At: yamlfile.Origin{Name: source}, Err: errors.New("the address is empty, as from an unset variable; give one, or leave the flag out"),
			})
		case l.IsSet(setting.key):
			d.read(setting, source, l.Get(setting.key))
		}
	}

	cfg.normalize()
	invalid := cfg.origins.locate(cfg.expandShorthands())
	invalid = append(invalid, cfg.origins.locate(cfg.Validate())...)
	// A value that could not be read would only be reported a second time.
	invalid = slices.DeleteFunc(invalid, func(p yamlfile.Problem) bool {
		return slices.Contains(d.unread, leadingKey.FindString(p.Err.Error()))
	})
	if err := report(append(d.problems, invalid...)); err != nil {
		return Config{}, err
	}
	return cfg, nil
}

// isEmptySinkFlag catches --slack-url "$UNSET", with which alerts would silently go nowhere.
func (l layers) isEmptySinkFlag(key string) bool {
	flag := l.flags.Lookup(flagOf(key))
	return slices.Contains(SinkFlags(), key) && flag != nil && flag.Changed && strings.TrimSpace(flag.Value.String()) == ""
}

// bind ties each key to its flag and its variable. A variable that holds only white space counts as unset.
func (l layers) bind(keys []string) error {
	var errs []error
	for _, key := range keys {
		if flag := l.flags.Lookup(flagOf(key)); flag != nil {
			errs = append(errs, l.BindPFlag(key, flag))
		}
		if name := variableOf(key); l.variables && strings.TrimSpace(os.Getenv(name)) != "" {
			errs = append(errs, l.BindEnv(key, name))
		}
	}
	return errors.Join(errs...)
}

// sourceName is how a mistake names a value that is not from the file.
func (l layers) sourceName(key string) string {
	if l.flags.Changed(flagOf(key)) {
		return "--" + flagOf(key)
	}
	return variableOf(key)
}

// layFile makes the file viper's lowest layer. Its values go in as YAML nodes,
// which keep their positions, and the letter case of header and label names.
func (d *decoder) layFile(v *viper.Viper, root reflect.Value) error {
	document, err := readFile(d.file)
	if err != nil || document == nil {
		return err
	}
	var lay func(string, *yaml.Node, reflect.Value)
	lay = func(key string, node *yaml.Node, out reflect.Value) {
		switch {
		case yamlfile.IsNull(node):
		case out.Kind() == reflect.Struct:
			d.origins[key] = d.place(node)
			d.section(key, node, out, lay)
		default:
			v.SetDefault(key, node)
		}
	}
	d.source = d.file
	lay("", document, root)
	return nil
}

// read stores the value that won: a node of the file, a repeated flag's list, or a text.
func (d *decoder) read(setting field, source string, value any) {
	d.source = source
	switch value := value.(type) {
	case *yaml.Node:
		d.source = d.file
		d.decode(setting.key, value, setting.value)
	case []string:
		d.decode(setting.key, listNode(value), setting.value)
	case string:
		d.readText(setting, strings.TrimSpace(value))
	}
}

// readText reads a variable or flag. A list of words may be separated by
// commas; any list or map may be written in YAML, and so in JSON.
func (d *decoder) readText(setting field, value string) {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: value}
	kind := setting.value.Kind()
	switch {
	case kind != reflect.Slice && kind != reflect.Map:
	case holdsPatterns(setting.key) && !strings.HasPrefix(value, `["`):
	case setting.value.Type() == reflect.TypeFor[[]string]() && !strings.HasPrefix(value, "["):
		node = listNode(strings.Split(value, ","))
	default:
		documents, err := yamlfile.Parse(d.source, []byte(value))
		if err != nil || len(documents) != 1 {
			d.fail(node, setting.key, `not valid YAML or JSON; write a list as in '["a", "b"]' or '[{"key": "value"}]'`)
			return
		}
		node = documents[0]
	}
	d.decode(setting.key, node, setting.value)
}

func listNode(items []string) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range items {
		if item = strings.TrimSpace(item); item != "" {
			list.Content = append(list.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: item})
		}
	}
	return list
}
