package access

import (
	"net/http"
	"testing"
	"time"
)

func TestRetryAfter(t *testing.T) {
	retryAfter := func(value string) time.Duration {
		_, after := Retry(&http.Response{Header: http.Header{"Retry-After": {value}}})
		return after
	}
	for value, want := range map[string]time.Duration{
		"30": 30 * time.Second, "": 0, "-1": 0, "soon": 0, "99999999999999999999": 0, "Thu, 01 Jan 2015 00:00:00 GMT": 0,
	} {
		if got := retryAfter(value); got != want {
			t.Errorf("%q is %s, want %s", value, got, want)
		}
	}
	if got := retryAfter(time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)); got < 30*time.Minute || got > time.Hour {
		t.Errorf("an hour from now is %s", got)
	}
}
