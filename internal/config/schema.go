package config

import (
	"reflect"
	"strings"
)

// envPrefix starts the name of every setting's variable.
const envPrefix = "LOOPWATCH_"

// field is a setting, or a section of settings, within a value of some Config type.
type field struct {
	key   string
	value reflect.Value
}

// fieldsOf lists the fields of a struct by their mapstructure tags, with squashed structs opened.
func fieldsOf(section reflect.Value) []field {
	var fields []field
	for i := range section.NumField() {
		name, option, _ := strings.Cut(section.Type().Field(i).Tag.Get("mapstructure"), ",")
		switch {
		case option == "squash":
			fields = append(fields, fieldsOf(section.Field(i))...)
		case name != "" && name != "-":
			fields = append(fields, field{name, section.Field(i)})
		}
	}
	return fields
}

// settingsOf lists every setting below a struct by its dotted key. A list or a map is one setting.
func settingsOf(prefix string, section reflect.Value) []field {
	var settings []field
	for _, f := range fieldsOf(section) {
		f.key = joinKey(prefix, f.key)
		if f.value.Kind() == reflect.Struct {
			settings = append(settings, settingsOf(f.key, f.value)...)
		} else {
			settings = append(settings, f)
		}
	}
	return settings
}

func keysOf(fields []field) []string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	return keys
}

func joinKey(prefix, name string) string {
	if prefix == "" {
		return name
	}
	return prefix + "." + name
}

// variableOf is the environment variable that sets key.
func variableOf(key string) string {
	return envPrefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// isPath reports whether a setting names files or folders.
func isPath(key string) bool {
	return key == "data_dir" || key == "kubeconfig" || strings.HasPrefix(key, "rules[") || strings.HasSuffix(key, "_file")
}

// holdsPatterns reports whether a list's items are regular expressions, in which a comma separates nothing.
func holdsPatterns(key string) bool { return key == "evidence.mask" }
