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

// layers decides which of flag, variable and file gives each setting.
type layers struct {
	*viper.Viper
	flags     *pflag.FlagSet
	variables bool
}

func (l layers) load() (Config, error) {
	cfg := Default()
	cfg.origins = origins{}
	root := reflect.ValueOf(&cfg).Elem()

	d := &decoder{origins: cfg.origins}
	if _, err := l.bind(FileFlag); err != nil {
		return Config{}, err
	}
	if d.file = l.GetString(FileFlag); d.file != "" {
		if err := d.layFile(l.Viper, root); err != nil {
			return Config{}, err
		}
	}
	for _, setting := range settingsOf("", root) {
		source, err := l.bind(setting.key)
		if err != nil {
			return Config{}, err
		}
		switch {
		case l.isEmptySinkFlag(setting.key):
			d.problems = append(d.problems, problem{origin{name: source}, errors.New("the address is empty, as from an unset variable; give one, or leave the flag out")})
		case l.IsSet(setting.key):
			d.read(setting, source, l.Get(setting.key))
		}
	}

	cfg.normalize()
	invalid := cfg.origins.locate(cfg.expandShorthands())
	invalid = append(invalid, cfg.origins.locate(cfg.Validate())...)
	// A value that could not be read would only be reported a second time.
	invalid = slices.DeleteFunc(invalid, func(p problem) bool {
		return slices.Contains(d.unread, leadingKey.FindString(p.err.Error()))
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

// bind ties a key to its flag or variable, if one is set, and returns that one's name.
func (l layers) bind(key string) (source string, err error) {
	if flag := l.flags.Lookup(flagOf(key)); flag != nil && flag.Changed {
		return "--" + flag.Name, l.BindPFlag(key, flag)
	}
	if name := variableOf(key); l.variables && strings.TrimSpace(os.Getenv(name)) != "" {
		return name, l.BindEnv(key, name)
	}
	return "", nil
}

// layFile makes the file the lowest layer. Its values go in as YAML nodes, which
// keep their positions, and the letter case of header and label names.
func (d *decoder) layFile(v *viper.Viper, root reflect.Value) error {
	document, err := readFile(d.file)
	if err != nil || document == nil {
		return err
	}
	var lay func(string, *yaml.Node, reflect.Value)
	lay = func(key string, node *yaml.Node, out reflect.Value) {
		switch {
		case isNull(node):
		case out.Kind() == reflect.Struct:
			d.origins[key] = d.place(node)
			d.section(key, node, out, lay)
		default:
			err = errors.Join(err, v.MergeConfigMap(nest(key, node)))
		}
	}
	d.source = d.file
	lay("", document, root)
	return err
}

// nest turns a dotted key into maps within maps.
func nest(key string, value any) map[string]any {
	head, rest, dotted := strings.Cut(key, ".")
	if dotted {
		value = nest(rest, value)
	}
	return map[string]any{head: value}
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
		documents, err := parseYAML([]byte(value))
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
