package meaning_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/model"
)

// The fields of a line about the Queue shop/orders, and how gist shows that object.
const own, orders = "Queue=shop/orders ", "Queue shop/orders"

// example is a log, and what its last record must show.
type example = [2]string

func info(message, fields string) string { return logfmt("info", message, fields) }

func logfmt(level, message, fields string) string {
	return fmt.Sprintf("time=2026-03-02T09:00:00Z level=%s msg=%q %s", level, message, fields)
}

func klog(level, message string) string {
	return level + "0302 09:00:00.000000       1 queue.go:10] " + message
}

// recorded is the line that client-go's recorder logs for an Event about the Queue shop/orders.
func recorded(eventType, reason, message string) string {
	const about = `Kind:"Queue", Namespace:"shop", Name:"orders", UID:"1", APIVersion:"", ResourceVersion:"2", FieldPath:""`
	return klog("I", fmt.Sprintf("Event(v1.ObjectReference{%s}): type: '%s' reason: '%s' %s", about, eventType, reason, message))
}

func kubeEvent(eventType, reason, message string) string {
	const about = `"involvedObject":{"kind":"Queue","namespace":"shop","name":"orders"},"source":{"component":"queues"}`
	return fmt.Sprintf(`{%s,"type":%q,"reason":%q,"message":%q}`, about, eventType, reason, message)
}

// check compares what show makes of each example's last record.
func check(t *testing.T, examples []example, show func(*model.Observation) string) {
	t.Helper()
	r := newReader(t)
	for _, e := range examples {
		observations := read(r, e[0])
		if got := show(&observations[len(observations)-1]); got != e[1] {
			t.Errorf("%s\n got %s\nwant %s", e[0], got, e[1])
		}
	}
}

// list joins the parts that are not empty.
func list(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.TrimSpace(part); part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, ", ")
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func showObject(o model.Object) string {
	if o.Group != "" {
		o.Kind = cmp.Or(o.Kind, o.Resource) + "." + o.Group
	}
	return o.String()
}

// showTie marks an object that is only mentioned with ?, and one taken from a neighbouring line with ~.
func showTie(o *model.Observation) string {
	return [...]string{"", "~", "?", ""}[o.ObjectFrom] + showObject(o.Object)
}

func showWrites(o *model.Observation) string {
	var parts []string
	for w := range o.Writes() {
		parts = append(parts, string(w.Action)+when(w.Done, " done")+when(w.Effect != "", " "+string(w.Effect))+" "+showObject(w.Target))
	}
	return list(parts...)
}

func showValues(o *model.Observation) string {
	var parts []string
	for _, v := range o.Values {
		parts = append(parts, v.Field+"="+when(v.From != "", v.From+">")+v.Text+when(v.Transient, " transient"))
	}
	return list(parts...)
}

// gist lists the main things that an observation means.
func gist(o *model.Observation) string {
	return list(showTie(o), when(o.ReconcileID != "", "#"+o.ReconcileID), string(o.Mark), when(o.RequeueAfter != 0, "requeue "+o.RequeueAfter.String()),
		string(o.Failure), showWrites(o), showValues(o), when(o.Process != "", "process "+string(o.Process)), when(o.Background && o.Process == "", "background"))
}
