package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// FileFlag names the settings file. LOOPWATCH_CONFIG does the same.
const FileFlag = "config"

// flagUsage lists the settings that have a flag, with each flag's help.
func flagUsage() [][2]string {
	return [][2]string{
		{FileFlag, "read the settings in the YAML `FILE`"},
		{"data_dir", "keep the streams and the detectors' state in `DIR`"},
		{"http.addr", "serve the page, the API, metrics and the HTTP inputs on `HOST:PORT`"},
		{"forward.addr", "take Fluent Bit's Forward protocol on `HOST:PORT`, or \"off\""},
		{"nats.url", "share the work with other replicas through the NATS at `URL` (default: embedded)"},
		{"slack_url", "send alerts to the Slack incoming webhook at `URL`"},
		{"webhook_url", "post alerts to `URL`, in Alertmanager's webhook format"},
		{"loki_url", "push alerts to the Loki at `URL`"},
		{"alertmanager_url", "send alerts to the Alertmanager at `URL`"},
		{"kubeconfig", "watch each new alert's object through the kubeconfig `FILE`, to name the field that changes"},
		{"rules", "add the rules in the file or folder at `PATH`; may be repeated"},
		{"log_level", "log at `LEVEL` and above: debug, info, warn or error"},
	}
}

// SinkFlags lists, for AddFlags, the settings file and the shorthands for sinks.
func SinkFlags() []string {
	return []string{FileFlag, "slack_url", "webhook_url", "loki_url", "alertmanager_url"}
}

// AddFlags adds the flags of the settings with these keys, or all if no key is given. Load reads them.
func AddFlags(flags *pflag.FlagSet, keys ...string) {
	flags.SortFlags = false
	defaults := map[string]reflect.Value{FileFlag: reflect.ValueOf("")}
	for _, setting := range settingsOf("", reflect.ValueOf(Default())) {
		defaults[setting.key] = setting.value
	}
	for _, each := range flagUsage() {
		switch key, usage := each[0], each[1]; {
		case len(keys) > 0 && !slices.Contains(keys, key):
		case defaults[key].Kind() == reflect.Slice:
			flags.StringArray(flagOf(key), nil, usage)
		default:
			flags.String(flagOf(key), defaults[key].String(), usage)
		}
	}
}

func flagOf(key string) string { return strings.NewReplacer(".", "-", "_", "-").Replace(key) }
