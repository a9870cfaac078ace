package sinktest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/secret"
	"github.com/loopwatch/loopwatch/sinks"
)

// Subject is a sink under the contract.
type Subject struct {
	// Open returns the sink, pointed at an endpoint.
	Open func(sinks.Endpoint) (sinks.Sink, error)
	// Read fails the test if the real destination would refuse the request, or
	// let its log text act. It returns the status that the request tells of.
	Read func(*testing.T, Request) model.Status
}

// Contract checks what every sink over HTTP must do.
func Contract(t *testing.T, subject Subject) {
	const inURL, inHeader = "s3cr3t-in-the-url", "s3cr3t-in-a-header"
	opened := Opened(Alert("a"))
	run := func(name string, test func(*testing.T, sinks.Sink, *Receiver)) {
		t.Run(name, func(t *testing.T) {
			receiver := NewReceiver(t)
			endpoint := receiver.Endpoint("/in?key=" + inURL)
			endpoint.Headers = map[string]secret.Value{"x-api-key": inHeader}
			sink, err := subject.Open(endpoint)
			if err != nil {
				t.Fatal(err)
			}
			test(t, sink, receiver)
		})
	}
	told := func(t *testing.T, receiver *Receiver, want ...model.Status) {
		t.Helper()
		var got []model.Status
		for _, request := range receiver.Requests() {
			got = append(got, subject.Read(t, request))
			if key := request.Header.Get("X-Api-Key"); key != inHeader {
				t.Errorf("the custom header is %q", key)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("the destination was told %v, want %v", got, want)
		}
	}

	run("firing comes before resolved", func(t *testing.T, sink sinks.Sink, receiver *Receiver) {
		Send(t, sink, opened, Resolved(opened))
		told(t, receiver, model.Firing, model.Resolved)
	})
	run("hostile log text stays text", func(t *testing.T, sink sinks.Sink, receiver *Receiver) {
		Send(t, sink, Hostile(), Resolved(Hostile()))
		told(t, receiver, model.Firing, model.Resolved)
	})
	for _, status := range []int{408, 429, 500, 503} {
		run(fmt.Sprintf("%d is worth a retry", status), func(t *testing.T, sink sinks.Sink, receiver *Receiver) {
			receiver.Next(Answer(status, "later", "Retry-After", "7"))
			refusal, ok := errors.AsType[*sinks.Error](sink.Send(t.Context(), opened))
			if !ok || refusal.Permanent || refusal.RetryAfter != 7*time.Second {
				t.Fatalf("got %#v, want a retry after 7s", refusal)
			}
			Send(t, sink, opened)
			told(t, receiver, model.Firing, model.Firing)
		})
	}
	for status, endpointAtFault := range map[int]bool{302: true, 400: false, 401: true, 403: true, 404: true, 410: true, 413: false} {
		run(fmt.Sprintf("%d is permanent", status), func(t *testing.T, sink sinks.Sink, receiver *Receiver) {
			receiver.Next(Answer(status, "no \x1b[2J"+inURL+" "+inHeader, "Location", receiver.URL+"/elsewhere"))
			err := sink.Send(t.Context(), opened)
			if !sinks.IsPermanent(err) || !strings.Contains(err.Error(), fmt.Sprint(status)) {
				t.Fatalf("got %v, want a permanent refusal that names the status", err)
			}
			if refusal, _ := errors.AsType[*sinks.Error](err); refusal.EndpointAtFault != endpointAtFault {
				t.Errorf("EndpointAtFault is %t", refusal.EndpointAtFault)
			}
			if strings.Contains(err.Error(), "s3cr3t") || strings.Contains(err.Error(), "\x1b") {
				t.Errorf("the error is not safe to show: %q", err)
			}
			told(t, receiver, model.Firing)
		})
	}
	run("a cut connection is worth a retry", func(t *testing.T, sink sinks.Sink, receiver *Receiver) {
		receiver.Next(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		if err := sink.Send(t.Context(), opened); err == nil || sinks.IsPermanent(err) || strings.Contains(err.Error(), "s3cr3t") {
			t.Fatalf("got %v, want a passing failure without the address", err)
		}
	})
	run("an attempt ends with its context", func(t *testing.T, sink sinks.Sink, receiver *Receiver) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		receiver.Next(func(_ http.ResponseWriter, r *http.Request) {
			cancel()
			<-r.Context().Done()
		})
		if err := sink.Send(ctx, opened); err == nil || sinks.IsPermanent(err) {
			t.Fatalf("got %v, want a passing failure", err)
		}
	})
}
