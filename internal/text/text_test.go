package text

import (
	"io"
	"strings"
	"testing"
	"time"
)

func TestWording(t *testing.T) {
	for _, c := range [][2]string{
		{Number(-1234567), "-1,234,567"}, {Number(999), "999"},
		{Count(1, "passes"), "1 pass"}, {Count(1, "failures"), "1 failure"}, {Count(1, "times"), "once"}, {Count(1200, "pairs"), "1,200 pairs"},
		{Duration(160 * time.Millisecond), "160ms"}, {Duration(1540 * time.Millisecond), "1.5s"}, {Duration(59700 * time.Millisecond), "1m"},
		{Duration(320 * time.Second), "5m 20s"}, {Duration(76 * time.Hour), "3d 4h"},
		{Cut("héllo wörld", 5), "h…"}, {Cut("short", 5), "short"}, {Printable("a\tb\x1b\u009b\u202e\xff"), "a b\ufffd"},
		{Closest("treshold", []string{"quiet", "threshold"}), "threshold"}, {Closest("zebra", []string{"quiet"}), ""},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestParseDuration(t *testing.T) {
	for in, want := range map[string]time.Duration{"90s": 90 * time.Second, "1D 2h": 26 * time.Hour, "0.5d": 12 * time.Hour} {
		if got, err := ParseDuration(in); got != want || err != nil {
			t.Errorf("%q: got %s, %v", in, got, err)
		}
	}
	for in, want := range map[string]string{"5": `try "5m"`, "soon": "not a duration", "1m1d": "not a duration"} {
		if _, err := ParseDuration(in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", in, err)
		}
	}
}

func TestDecode(t *testing.T) {
	for _, in := range []string{"aé", "\ufeffaé", "\xff\xfea\x00\xe9\x00", "\xfe\xff\x00a\x00\xe9", "a\x00\xe9\x00"} {
		if got, err := io.ReadAll(Decode(strings.NewReader(in))); string(got) != "aé" || err != nil {
			t.Errorf("%q: got %q, %v", in, got, err)
		}
	}
}

func TestList(t *testing.T) {
	for names, want := range map[string]string{"": "", "a": "a", "a b": "a and b", "a b c": "a, b and c", "a b c d": "a, b and 2 more"} {
		if got := List(strings.Fields(names), 3); got != want {
			t.Errorf("%q gives %q, want %q", names, got, want)
		}
	}
}
