package access

import (
	"net/http"
	"testing"
	"time"
)

func TestRetryAfter(t *testing.T) {
	retryAfter := func(value string) time.Duration {
		_, after := Retryable(&http.Response{Header: http.Header{"Retry-After": {value}}})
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

func TestParseURL(t *testing.T) {
	for address, want := range map[string]bool{
		"https://a.example/x?y": true, " HTTP://a:1\n": true, "http://me:pw@[::1]:1": true,
		"a.example": false, "a:3100": false, "http://:3100": false, "ftp://a": false, "http://a b": false, "": false,
	} {
		if _, ok := ParseURL(address); ok != want {
			t.Errorf("%q: got %t", address, ok)
		}
	}
	if _, ok := ParseURL("http://a", "nats", "tls"); ok {
		t.Error("a scheme that was not asked for was taken")
	}
}
