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
			body, _ = appendBatch(body, batch, formatVersion)
		}
		got, err := new(decoder).decode(&message{sealed: seal(body)})
		if err != nil || !reflect.DeepEqual(got.batches, batches) {
			t.Fatalf("got %v (%v)", got.batches, err)
		}
	})
}

func TestSourcesOfOtherReleasesAreRead(t *testing.T) {
	batch := model.Batch{
		Source:  model.Source{Cluster: "c", Namespace: "n", Workload: "w", Pod: "p", Container: "m", ContainerID: "i"},
		Records: []model.Record{{Time: time.Unix(1, 2).UTC(), Line: "x"}}, Distinct: true,
	}
	const sixTexts, oneRecord = "\x02c\x02n\x02w\x02p\x02m\x02i", "\x02\x02\x04\x02x"
	if body, _ := appendBatch(nil, batch, 1); string(body) != "\x02"+sixTexts+oneRecord {
		t.Errorf("format 1 is written as %q", body)
	}
	for name, body := range map[string]string{
		"format 1":          "\x02" + sixTexts + oneRecord,
		"six texts":         "\x05\x0c" + sixTexts + oneRecord,
		"20 texts, to come": "\x05\x28" + sixTexts + strings.Repeat("\x00", 13) + "\x02?" + oneRecord,
	} {
		if got, err := new(decoder).decode(&message{sealed: seal([]byte(body))}); err != nil || !reflect.DeepEqual(got.batches, []model.Batch{batch}) {
			t.Errorf("%s: got %+v (%v)", name, got.batches, err)
		}
	}
}

func TestPiecesFitAMessageAndLoseNothing(t *testing.T) {
	long := strings.Repeat("x", 2*maxSourceBytes)
	batch := batchOf(long, append(slices.Repeat([]string{""}, 200_000), noise(1, 2*MaxLineBytes), noise(2, MaxLineBytes), "last")...)
	for _, field := range sourceFields(&batch.Source) {
		*field = long
	}
	var records, cutLines int
	for piece := range pieces(batch) {
		body, cut := appendBatch(nil, piece, formatVersion)
		if size := len(seal(body)); len(body) > maxBodyBytes || size > maxMessageBytes {
			t.Errorf("a piece of %d bytes makes a message of %d", len(body), size)
		}
		records, cutLines = records+len(piece.Records), cutLines+cut
	}
	if records != len(batch.Records) || cutLines != 1 {
		t.Errorf("%d records with %d cut, want %d with 1", records, cutLines, len(batch.Records))
	}
}

func TestANewerFormatIsNotTakenForDamage(t *testing.T) {
	data := seal(encodeTick(time.Second))
	data[0]++
	if _, err := new(decoder).decode(&message{sealed: data}); !errors.Is(err, model.ErrNewerFormat) || errors.Is(err, errDamaged) {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	body, _ := appendBatch(nil, batchOf("operator", "one", "two"), formatVersion)
	f.Add(body)
	f.Add(body[:len(body)-1])
	f.Add(encodeTick(time.Second))
	f.Add(encodeUpdate(update{partition: 1, sender: "a", number: 2, content: []byte("{}")}))
	f.Fuzz(func(t *testing.T, body []byte) {
		if _, err := new(decoder).decode(&message{sealed: seal(body)}); err != nil && !errors.Is(err, errDamaged) {
			t.Errorf("got %v, want damage", err)
		}
	})
}
