package lexicon_test

import (
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/lexicon"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/rules"
)

func builtin(t *testing.T) *lexicon.Lexicon {
	t.Helper()
	set, err := rules.Load()
	if err != nil {
		t.Fatal(err)
	}
	return lexicon.New(set.Vocabulary(""))
}

func TestSplit(t *testing.T) {
	x := builtin(t)
	// Each word is shown with its quotes, its end and its kind.
	for message, want := range map[string]string{
		`Deleted (old) pod: "a \"b\" c", 'd'.`: `deleted|old|pod:=Pod|"a \"b\" c",|"d".`,
		`"all of it in quotes"`:                `all|of|it|in|quotes`,
		`"a" b "c`:                             `"a"|b|c`,
		`[a/b]'s and "c"'s "" d's`:             `a/b|and|"c"|d`,
		`name=a Kind:b c:d Some("e")`:          `name=|a|kind:|b|c:d|"e"`,
		"a\nb":                                 "a\n|b",
		`persistent volume claims, config-map`: `persistentvolumeclaims,=PersistentVolumeClaim|config-map=ConfigMap`,
		`service, account`:                     `service,=Service|account`,
		`DeleteRule, myUpdate, CreatePod: x`:   `delete|rule,|myupdate,|createpod:|x`,
		strings.Repeat("a ", 100):              strings.Repeat("a|", 63) + "a",
	} {
		var shown []string
		for _, w := range x.Split(nil, message) {
			s := w.Lower
			if w.Quoted {
				s = `"` + s + `"`
			}
			if w.End != 0 {
				s += string(w.End)
			}
			if w.Kind != "" {
				s += "=" + w.Kind
			}
			shown = append(shown, s)
		}
		if got := strings.Join(shown, "|"); got != want {
			t.Errorf("%s\n got %s\nwant %s", message, got, want)
		}
	}
}

func TestNames(t *testing.T) {
	x := builtin(t)
	for _, name := range []string{"web", "web-1", "3-web", "v2-web", "a.example.com", "system:viewer", "café", "yaml"} {
		if !x.IsName(name) {
			t.Errorf("%q is a name", name)
		}
	}
	for _, other := range []string{"", "Web", "a b", "10", "10ms", "10-20", "v1", "v1.2.0-rc", "true", "false", "ns.yaml", "host:80"} {
		if x.IsName(other) {
			t.Errorf("%q is no name", other)
		}
	}
}

func TestReferences(t *testing.T) {
	x := builtin(t)
	for spelling, want := range map[string]model.Object{
		"shop/web":                      {Namespace: "shop", Name: "web"},
		"/web":                          {Name: "web"},
		"Queue/orders.shop":             {Kind: "Queue", Namespace: "shop", Name: "orders"},
		"Secret/tls.key":                {Kind: "Secret", Name: "tls.key"},
		"pods/shop/web":                 {Kind: "Pod", Namespace: "shop", Name: "web"},
		"Queue(shop/orders)":            {Kind: "Queue", Namespace: "shop", Name: "orders"},
		"deployment.apps/web":           {Group: "apps", Kind: "Deployment", Name: "web"},
		"Queue.v1.example.com/a.b.shop": {Group: "example.com", Kind: "Queue", Namespace: "shop", Name: "a.b"},
		"shop:sts/db":                   {Kind: "StatefulSet", Namespace: "shop", Name: "db"},
		"web":                           {}, "apps/v1": {}, "v1/pods": {}, "10/web": {}, "example.com/web": {}, "a/b/c": {}, "http://web": {}, "a:b-c/d": {},
	} {
		if got, ok := x.ParseReference(spelling); ok != (want.Name != "") || ok && got != want {
			t.Errorf("%s: got %+v, %t", spelling, got, ok)
		}
	}
}

func TestKinds(t *testing.T) {
	x := builtin(t)
	for spelling, want := range map[string]model.Object{
		"ingresses":                  {Kind: "Ingress"},
		"*v1.Queue":                  {Kind: "Queue"},
		"apps/v1, Kind=Deployment":   {Group: "apps", Kind: "Deployment"},
		"/v1, Kind=Pod":              {Kind: "Pod"},
		"serving.knative.dev.Route":  {Kind: "Route"},
		"*unstructured.Unstructured": {}, "widget": {}, "Queue.Size": {},
	} {
		if got := x.ParseKind(spelling); got != want {
			t.Errorf("%s: got %+v", spelling, got)
		}
	}
}

func TestLoggers(t *testing.T) {
	x := builtin(t)
	// Each logger is shown as its controller, the kind that it serves and its object.
	for logger, want := range map[string]string{
		"controllers.Queue":                   "Queue|Queue|",
		"v1Controllers.Queue":                 "Queue|Queue|",
		"controllers.QueueReconciler":         "QueueReconciler||",
		"controller-runtime.controller.queue": "queue||",
		"manager/controller/queues/sync":      "queues||",
		"queue-controller.topic-controller":   "queue||",
		"controller":                          "||",
		"manager.shop/orders":                 "||shop/orders",
		"shop/orders":                         "||",
		"Queue/orders":                        "||",
		"manager.shop/queue.go":               "||",
	} {
		c := x.ReadLogger(logger)
		if got := c.Name + "|" + c.Serves.Kind + "|" + c.Object.String(); got != want {
			t.Errorf("%s: got %s, want %s", logger, got, want)
		}
	}
}
