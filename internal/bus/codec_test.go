package bus

import (
	"errors"
	"flag"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/loopwatch/loopwatch/internal/model"
)

func TestBatchesSurviveTheCodec(t *testing.T) {
	must(t, flag.Set("rapid.seed", "1"))
	anyText := rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 40), func(b []byte) string { return string(b) })
	anyTime := rapid.OneOf(rapid.Just(time.Time{}), rapid.Custom(func(t *rapid.T) time.Time {
		return time.Unix(rapid.Int64Range(-1<<40, 1<<40).Draw(t, "s"), rapid.Int64Range(0, 1e9-1).Draw(t, "ns")).UTC()
	}))
	anyRecord := rapid.Custom(func(t *rapid.T) model.Record {
		return model.Record{Time: anyTime.Draw(t, "time"), Line: anyText.Draw(t, "line")}
	})
	anyBatch := rapid.Custom(func(t *rapid.T) model.Batch {
		batch := model.Batch{Distinct: rapid.Bool().Draw(t, "distinct"), Records: rapid.SliceOfN(anyRecord, 1, 20).Draw(t, "records")}
		// By reflection, so that a field added to Source and not to the codec fails.
		for _, field := range reflect.ValueOf(&batch.Source).Elem().Fields() {
			field.SetString(anyText.Draw(t, "source"))
		}
		return batch
	})
	rapid.Check(t, func(t *rapid.T) {
		batches := rapid.SliceOfN(anyBatch, 1, 5).Draw(t, "batches")
		var body []byte
		for _, batch := range batches {
			body, _ = appendBatch(body, batch)
		}
		got, err := new(decoder).decode(seal(nil, body))
		if err != nil || !reflect.DeepEqual(got.batches, batches) {
			t.Fatalf("got %v (%v)", got.batches, err)
		}
	})
}

func TestPiecesFitAMessageAndLoseNothing(t *testing.T) {
	long := strings.Repeat("x", 2*maxSourceBytes)
	batch := batchOf(long, append(slices.Repeat([]string{""}, 200_000), noise(1, 2*MaxLineBytes), noise(2, MaxLineBytes), "last")...)
	for _, field := range sourceFields(&batch.Source) {
		*field = long
	}
	var records, cutLines int
	for piece := range pieces(batch) {
		body, cut := appendBatch(nil, piece)
		if size := len(seal(nil, body)); len(body) > maxBodyBytes || size > maxMessageBytes {
			t.Errorf("a piece of %d bytes makes a message of %d", len(body), size)
		}
		records, cutLines = records+len(piece.Records), cutLines+cut
	}
	if records != len(batch.Records) || cutLines != 1 {
		t.Errorf("%d records with %d cut, want %d with 1", records, cutLines, len(batch.Records))
	}
}

func TestANewerFormatIsNotTakenForDamage(t *testing.T) {
	data := seal(nil, appendTick(nil, time.Second))
	data[0]++
	if _, err := new(decoder).decode(data); !errors.Is(err, model.ErrNewerFormat) || errors.Is(err, errDamaged) {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	body, _ := appendBatch(nil, batchOf("operator", "one", "two"))
	f.Add(body)
	f.Add(body[:len(body)-1])
	f.Add(appendTick(nil, time.Second))
	f.Fuzz(func(t *testing.T, body []byte) {
		if _, err := new(decoder).decode(seal(nil, body)); err != nil && !errors.Is(err, errDamaged) {
			t.Errorf("got %v, want damage", err)
		}
	})
}
