package kube

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/loopwatch/loopwatch/internal/pause"
)

// retryDelay is the pause before a watch that ended is resumed.
const retryDelay = 500 * time.Millisecond

// EventType says what happened to an object.
type EventType string

// The types of event.
const (
	Added    EventType = "ADDED"
	Modified EventType = "MODIFIED"
	Deleted  EventType = "DELETED"
	// Gap says that the watch expired, and that events were missed. It has no object.
	Gap EventType = "GAP"
)

// Event is one change to an object.
type Event struct {
	Type     EventType
	Metadata Metadata
	Object   json.RawMessage
}

func (e *Event) readMetadata() error {
	return json.Unmarshal(e.Object, &struct{ Metadata *Metadata }{&e.Metadata})
}

// Watch calls handle with each change after version, which must be from a list.
// Some servers refuse a watch that has no version.
//
// It resumes a watch that is cut off or expires, and runs until ctx ends or the server
// refuses it. It returns nil if it was still working when ctx ended.
func (c *Client) Watch(ctx context.Context, q Query, version string, handle func(Event)) error {
	w := watch{client: c, query: q, version: version, handle: handle, failure: errors.New("the server did not answer")}
	for {
		err := w.stream(ctx)
		if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
			err = w.skipToPresent(ctx)
		}
		switch {
		case ctx.Err() != nil:
			return w.failure
		case IsForbidden(err), IsNotFound(err), apierrors.IsMethodNotSupported(err):
			return err
		}
		w.failure = err
		pause.For(ctx, retryDelay)
	}
}

// Follow is Watch for the one object that q names. It begins with an Added event for the object as it
// was at version, if it existed. With no version, or one that the server has forgotten, it begins now.
func (c *Client) Follow(ctx context.Context, q Query, version string, handle func(Event)) error {
	var page list[json.RawMessage]
	request := c.collection(q, "PartialObjectMetadataList")
	if version != "" {
		request.Param("resourceVersion", version).Param("resourceVersionMatch", "Exact")
	}
	if err := c.fetch(ctx, request, requestTimeout, &page); err != nil && version != "" {
		return c.Follow(ctx, q, "", handle)
	} else if err != nil {
		return err
	}
	for _, object := range page.Items {
		event := Event{Type: Added, Object: object}
		if err := event.readMetadata(); err != nil {
			return err
		}
		handle(event)
	}
	return c.Watch(ctx, q, page.Metadata.ResourceVersion, handle)
}

type watch struct {
	client  *Client
	query   Query
	version string
	handle  func(Event)
	// failure is why the watch is not running, if it is not.
	failure error
}

// stream reads events until the server ends the watch.
func (w *watch) stream(ctx context.Context) error {
	body, err := open(ctx, w.client.collection(w.query, "PartialObjectMetadata").
		Param("watch", "true").Param("allowWatchBookmarks", "true").Param("resourceVersion", w.version))
	if err != nil {
		return err
	}
	defer body.Close()
	w.failure = nil
	for decoder := json.NewDecoder(body); ; {
		var event Event
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if event.Type == "ERROR" {
			var status metav1.Status
			if err := json.Unmarshal(event.Object, &status); err != nil {
				return err
			}
			return &apierrors.StatusError{ErrStatus: status}
		}
		if err := event.readMetadata(); err != nil {
			return err
		}
		w.version = event.Metadata.ResourceVersion
		if event.Type != "BOOKMARK" {
			w.handle(event)
		}
	}
}

func (w *watch) skipToPresent(ctx context.Context) error {
	version, err := w.client.Version(ctx, w.query)
	if err == nil {
		w.version = version
		w.handle(Event{Type: Gap})
	}
	return err
}
