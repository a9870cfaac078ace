package demo

import (
	"fmt"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// controllerFields are what controller-runtime adds to every line of a controller.
const controllerFields = `"controller":"database","controllerGroup":"db.example.com","controllerKind":"Database"`

// pass collects the lines of one call of Reconcile.
type pass struct {
	*object
	now     time.Time
	context string
	lines   []model.Record
}

func newPass(o *object) *pass {
	r := o.random
	id := fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), r.IntN(1<<12), r.Int64N(1<<48))
	return &pass{object: o, now: o.due, context: fmt.Sprintf(
		`,%s,"Database":{"name":%[2]q,"namespace":%[3]q},"namespace":%[3]q,"name":%[2]q,"reconcileID":%[4]q`,
		controllerFields, o.name, o.namespace, id)}
}

// info logs a message with pairs of keys and values.
func (p *pass) info(message string, pairs ...any) { p.log("info", message, pairs) }

// fail logs an error as controller-runtime does when Reconcile returns one.
func (p *pass) fail(cause string) { p.log("error", "Reconciler error", []any{"error", cause}) }

func (p *pass) log(level, message string, pairs []any) {
	var fields strings.Builder
	fields.WriteString(p.context)
	for i := 0; i < len(pairs); i += 2 {
		fmt.Fprintf(&fields, ",%q:%#v", pairs[i], pairs[i+1])
	}
	p.lines = append(p.lines, zapLine(p.now, level, message, fields.String()))
	p.now = p.now.Add(p.about(8 * time.Millisecond))
}

// about returns d, give or take a tenth.
func (p *pass) about(d time.Duration) time.Duration {
	return d*9/10 + time.Duration(p.random.Int64N(int64(d/5)))
}

// zapLine writes a line in zap's JSON encoding. Its fields start with a comma.
func zapLine(at time.Time, level, message, fields string) model.Record {
	stamp := at.UTC().Format("2006-01-02T15:04:05.000Z")
	return model.Record{Time: at, Line: fmt.Sprintf(`{"level":%q,"ts":%q,"msg":%q%s}`, level, stamp, message, fields)}
}

// startUp is the manager's banner, which takes less than a second.
func startUp(at time.Time) []model.Record {
	var lines []model.Record
	for i, step := range [][2]string{
		{"starting manager", `,"logger":"setup"`},
		{"starting server", `,"name":"health probe","addr":"[::]:8081"`},
		{"Starting EventSource", "," + controllerFields + `,"source":"kind source: *v1.Database"`},
		{"Starting Controller", "," + controllerFields},
		{"Starting workers", "," + controllerFields + `,"worker count":4`},
	} {
		lines = append(lines, zapLine(at.Add(time.Duration(i)*100*time.Millisecond), "info", step[0], step[1]))
	}
	return lines
}
