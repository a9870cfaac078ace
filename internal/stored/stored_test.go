package stored

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// fill gives every field under v a value of its own, so that a field which is dropped or swapped shows.
func fill(t *testing.T, v reflect.Value, next *int) {
	*next++
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(int64(*next), 0).UTC()))
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(t, field, next)
		}
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(t, v.Index(0), next)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), next)
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprint("text-", *next))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(int64(*next))
	case v.CanFloat():
		v.SetFloat(float64(*next))
	default:
		t.Fatalf("the test cannot fill a %s", v.Type())
	}
}

func recode(t *testing.T, from, to any) {
	t.Helper()
	encoded, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(encoded, to)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryFieldOfANotificationIsStored(t *testing.T) {
	var want model.Notification
	fill(t, reflect.ValueOf(&want).Elem(), new(int))
	var read Notification
	recode(t, FromNotification(want), &read)
	if got := read.Model(); !reflect.DeepEqual(got, want) {
		t.Errorf("a field of package model is missing from its stored type, or from a conversion:\n got %+v\nwant %+v", got, want)
	}
}

func TestEveryFieldOfAHistoryRecordIsStored(t *testing.T) {
	var want model.HistoryRecord
	fill(t, reflect.ValueOf(&want).Elem(), new(int))
	var read HistoryRecord
	recode(t, FromHistoryRecord(want), &read)
	if got := read.Model(); !reflect.DeepEqual(got, want) {
		t.Errorf(" got %+v\nwant %+v", got, want)
	}
}

var update = flag.Bool("update", false, "rewrite testdata/format2.json, which must not be done once that format is released")

// A stored field that is renamed or dropped does not come back.
func TestAStoredNotificationComesBackWhole(t *testing.T) {
	const path = "testdata/format2.json"
	var n Notification
	fill(t, reflect.ValueOf(&n).Elem(), new(int))
	if encoded, err := json.MarshalIndent(n, "", "  "); err == nil && *update {
		if err := os.WriteFile(path, append(encoded, '\n'), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var read Notification
	var want, got any
	recode(t, json.RawMessage(content), &want)
	recode(t, json.RawMessage(content), &read)
	recode(t, FromNotification(read.Model()), &got)
	if !reflect.DeepEqual(got, want) {
		t.Errorf(" got %v\nwant %v", got, want)
	}
}

// Format 1 was the JSON that the API still serves, so each of its fields must come out under its old name.
func TestEveryFieldOfFormat1IsRead(t *testing.T) {
	var old NotificationV1
	fill(t, reflect.ValueOf(&old).Elem(), new(int))
	n := old.Model()
	var got NotificationV1
	recode(t, n, &got)
	if !reflect.DeepEqual(got, old) {
		t.Errorf(" got %+v\nwant %+v", got, old)
	}
	if h := n.Headcounts[0]; n.Alerts[0].Incident != old.Incident || h.Operator != old.Operator || h.Cluster != old.Alerts[0].Cluster || n.Clusters != 1 {
		t.Errorf("what format 1 implied is not filled in: %+v", n)
	}
}
