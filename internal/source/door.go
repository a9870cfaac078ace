package source

import (
	"cmp"
	"container/list"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// maxHeldLines and maxHeldBytesEach bound the latest lines that are held in memory for a
	// workload which has not shown itself to be an operator, in case it yet does.
	maxHeldLines, maxHeldBytesEach = 200, 64 << 10
	// maxHeldBytes bounds those of all workloads, and maxWorkloads the workloads that are
	// remembered. Beyond either, the workload that was heard longest ago gives way.
	maxHeldBytes, maxWorkloads = 8 << 20, 20_000
	// recheckInterval is how often the Registry is asked again about a workload that is passed over.
	recheckInterval = time.Minute
	// renewInterval is how often an operator is added to the Registry again, which forgets one after some weeks.
	renewInterval = 24 * time.Hour
)

// Registry remembers the workloads that their lines have shown to be operators, for every replica and across restarts.
type Registry interface {
	Has(ctx context.Context, operator string) (bool, error)
	Add(ctx context.Context, operator string) error
}

// Door decides which records are stored: those of operators, and no others. It is safe for concurrent use.
type Door struct {
	// registry is nil where nothing outlasts the process.
	registry Registry

	mu        sync.Mutex
	workloads map[string]*workload
	// byAge lists the workloads, from the one that was heard longest ago.
	byAge     list.List
	heldBytes int
}

// workload is one that its name does not show to be an operator.
type workload struct {
	Skipped
	place    *list.Element
	admitted bool
	// checkedAt is when the registry was last asked about it, or told of it.
	checkedAt time.Time
	held      []model.Batch
	heldBytes int
}

// Skipped is a workload whose records are passed over.
type Skipped struct {
	Name string
	// Excluded is set where the settings rule it out. Otherwise nothing has shown it to be an operator.
	Excluded bool
	Records  int64
	LastAt   time.Time
}

// NewDoor returns a door that has seen nothing. registry may be nil.
func NewDoor(registry Registry) *Door {
	return &Door{registry: registry, workloads: map[string]*workload{}}
}

// Pass routes batches to their operators, and gives store those that are to be
// judged. It returns how many records it passed over. After an error, the same batches are expected again.
func (d *Door) Pass(ctx context.Context, batches []model.Batch, admission Admission, now time.Time, store func([]model.Batch) error) (skipped int, err error) {
	var passing []model.Batch
	var operators []string
	for _, sent := range batches {
		if audit.IsSource(sent.Source) { // its events have been reduced already
			passing = append(passing, sent)
			continue
		}
		for _, b := range Route(sent) {
			if IsOwn(b.Source) {
				skipped += len(b.Records)
				continue
			}
			name := b.Source.Operator()
			excluded := admission.Excludes(name)
			if !excluded && admission.IsServer(b.Source) {
				skipped += len(b.Records)
				d.noteServer(name, len(b.Records), now)
				continue
			}
			if !excluded && admission.ByName(name) != "" {
				passing = append(passing, b)
				continue
			}
			first := len(b.Records)
			if !excluded {
				if first, err = d.firstAdmitted(ctx, name, b.Records, admission, now); err != nil {
					return 0, err
				}
			}
			skipped += first
			held := d.hold(name, b, first, excluded, now)
			b.Records = b.Records[first:]
			if len(b.Records) > 0 {
				// The records that show it to be an operator go first, so that the engine admits it too.
				passing = append(append(passing, b), held...)
				operators = append(operators, name)
			}
		}
	}
	if len(passing) > 0 {
		if err := store(passing); err != nil {
			return 0, err
		}
	}
	d.release(operators)
	return skipped, nil
}

// firstAdmitted returns the index of the first record that is to be stored, which is their number if none is.
func (d *Door) firstAdmitted(ctx context.Context, name string, records []model.Record, admission Admission, now time.Time) (first int, err error) {
	d.mu.Lock()
	w := d.workload(name)
	admitted, sinceChecked := w.admitted, now.Sub(w.checkedAt)
	d.mu.Unlock()

	checked := d.registry != nil && !admitted && sinceChecked >= recheckInterval
	if checked {
		if admitted, err = d.registry.Has(ctx, name); err != nil {
			return 0, err
		}
	}
	register := admitted && sinceChecked >= renewInterval
	if !admitted {
		var by string
		by, first = admission.ByRecords(records)
		admitted, register = by != "", by == ByVocabulary
	}
	if register && d.registry != nil {
		if err := d.registry.Add(ctx, name); err != nil {
			return 0, err
		}
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	w.admitted = w.admitted || admitted
	if checked || register {
		w.checkedAt = now
	}
	return first, nil
}

// workload returns what is known of a workload that has just been heard.
func (d *Door) workload(name string) *workload {
	w := d.workloads[name]
	if w != nil {
		d.byAge.MoveToBack(w.place)
		return w
	}
	if len(d.workloads) >= maxWorkloads {
		oldest := d.byAge.Remove(d.byAge.Front()).(*workload)
		d.drop(oldest)
		delete(d.workloads, oldest.Name)
	}
	w = &workload{Skipped: Skipped{Name: strings.Clone(name)}}
	w.place, d.workloads[w.Name] = d.byAge.PushBack(w), w
	return w
}

// noteServer notes that a server's records are passed over. None is held, since another container may yet show its workload to be an operator.
func (d *Door) noteServer(name string, records int, now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	w := d.workload(name)
	w.Records, w.LastAt = w.Records+int64(records), now
}

// hold notes that a batch's first records are passed over, and keeps the latest of them. It returns all that is held for the workload.
func (d *Door) hold(name string, b model.Batch, skipped int, excluded bool, now time.Time) []model.Batch {
	d.mu.Lock()
	defer d.mu.Unlock()
	w := d.workload(name)
	if skipped == 0 {
		return slices.Clone(w.held)
	}
	w.Excluded = excluded
	w.Records += int64(skipped)
	w.LastAt = now
	if excluded {
		return nil
	}
	b.Records = b.Records[:skipped]
	held, size := latest(append(slices.Clone(w.held), b))
	if n := len(held); n > 0 {
		held[n-1] = cloneBatch(held[n-1])
	}
	d.heldBytes += size - w.heldBytes
	w.held, w.heldBytes = held, size
	for oldest := d.byAge.Front(); d.heldBytes > maxHeldBytes; oldest = oldest.Next() {
		d.drop(oldest.Value.(*workload))
	}
	return slices.Clone(held)
}

// latest cuts batches down to their last records that can be held, and returns the size of those.
func latest(batches []model.Batch) (_ []model.Batch, size int) {
	lines := 0
	for i := len(batches) - 1; i >= 0; i-- {
		records := batches[i].Records
		for j := len(records) - 1; j >= 0; j-- {
			if lines == maxHeldLines || size+len(records[j].Line) > maxHeldBytesEach {
				batches[i].Records = records[j+1:]
				if len(batches[i].Records) == 0 {
					return batches[i+1:], size
				}
				return batches[i:], size
			}
			lines, size = lines+1, size+len(records[j].Line)
		}
	}
	return batches, size
}

func cloneBatch(b model.Batch) model.Batch {
	b.Source, b.Records = b.Source.Clone(), slices.Clone(b.Records)
	for i := range b.Records {
		b.Records[i].Line = strings.Clone(b.Records[i].Line)
	}
	return b
}

func (d *Door) drop(w *workload) {
	d.heldBytes -= w.heldBytes
	w.held, w.heldBytes = nil, 0
}

// release lets go of the lines that were held for operators, now that they are stored.
func (d *Door) release(operators []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, name := range operators {
		if w := d.workloads[name]; w != nil {
			d.drop(w)
		}
	}
}

// Admit tells the door of operators that are known from stored state.
func (d *Door) Admit(operators []model.Operator) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i := range operators {
		if operators[i].AdmittedBy == ByVocabulary {
			d.workload(operators[i].Name).admitted = true
		}
	}
}

// Skipped lists the workloads that are being passed over, by name.
func (d *Door) Skipped() (all []Skipped) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, w := range d.workloads {
		if w.Records > 0 && !w.admitted {
			all = append(all, w.Skipped)
		}
	}
	slices.SortFunc(all, func(a, b Skipped) int { return cmp.Compare(a.Name, b.Name) })
	return all
}
