package bus

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/loopwatch/loopwatch/internal/model"
)

const fetchTimeout = 2 * time.Second

// A request for a report names the version that the asker has, whole or up to
// an offset. The answer names the current version and its size, and carries the
// next part: from that offset, or from the start if the version differs.
const (
	versionHeader = "Loopwatch-Version"
	offsetHeader  = "Loopwatch-Offset"
	sizeHeader    = "Loopwatch-Size"
)

// report is what a machine showed at one moment. It is never
// stored: other replicas ask the owner, so it costs nothing while nobody looks.
type report struct {
	// Alerts and Operators are a partition's, and the others the correlator's.
	Alerts     []model.Alert              `json:"alerts"`
	Operators  []model.Operator           `json:"operators"`
	Placements map[string]model.Placement `json:"placements,omitempty"`
	Overview   model.Overview             `json:"overview,omitzero"`

	version string
	once    sync.Once
	packed  []byte
	err     error
}

func (r *report) bytes() ([]byte, error) {
	r.once.Do(func() { r.packed, r.err = pack(r) })
	return r.packed, r.err
}

// serveReports answers the other replicas' requests for a job's report.
func (b *Bus) serveReports(job *streamJob) (*nats.Subscription, error) {
	return b.conn.Subscribe(viewSubjects+job.label, func(request *nats.Msg) {
		r := job.live.Load()
		if r == nil {
			return
		}
		data, err := r.bytes()
		if err != nil {
			b.log.Error("cannot encode a job's report", "job", job.name, "error", err)
			return
		}
		offset := 0
		if request.Header.Get(versionHeader) == r.version {
			if offset, err = strconv.Atoi(request.Header.Get(offsetHeader)); err != nil || offset < 0 || offset > len(data) {
				offset = len(data)
			}
		}
		// An asker that gets no answer reports the job as missing.
		_ = request.RespondMsg(&nats.Msg{
			Header: nats.Header{versionHeader: {r.version}, sizeHeader: {strconv.Itoa(len(data))}},
			Data:   data[offset:min(offset+maxMessageBytes, len(data))],
		})
	})
}

// fetchReport brings job.known up to date from the job's owner.
func (b *Bus) fetchReport(ctx context.Context, job *streamJob) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request := nats.NewMsg(viewSubjects + job.label)
	known := job.known.Load()
	if known != nil {
		request.Header.Set(versionHeader, known.version)
	}
	var data []byte
	for {
		answer, err := b.conn.RequestMsgWithContext(ctx, request)
		if err != nil {
			return err
		}
		version := answer.Header.Get(versionHeader)
		if known != nil && version == known.version {
			return nil
		}
		if version != request.Header.Get(versionHeader) {
			data = nil
		}
		data = append(data, answer.Data...)
		if size, _ := strconv.Atoi(answer.Header.Get(sizeHeader)); len(data) >= size {
			r := &report{version: version}
			if err := unpack(data, r); err != nil {
				return err
			}
			job.known.CompareAndSwap(known, r)
			return nil
		}
		request.Header.Set(versionHeader, version)
		request.Header.Set(offsetHeader, strconv.Itoa(len(data)))
	}
}
