package kube

import (
	"context"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
)

// pageSize is how many objects one request lists.
const pageSize = "250"

// Metadata is the part of an object's metadata that tells what it is, and whose.
type Metadata struct {
	Name, GenerateName, Namespace, UID, ResourceVersion string

	Generation      int64
	OwnerReferences []Owner
	ManagedFields   []struct{ Manager, Time string }
}

// Owner is an owner reference.
type Owner struct{ APIVersion, Kind, Name, UID string }

// Query selects objects of one resource.
type Query struct {
	Resource *Resource
	// Namespace is empty for all namespaces, and Name for all objects.
	Namespace, Name string
	// Bodies asks for whole objects. Without it, the server sends only their metadata.
	Bodies bool
}

// request begins a request whose reply, unless it has bodies, is of the kind partial.
func (c *Client) request(q Query, partial string) *rest.Request {
	accept := "application/json"
	if !q.Bodies {
		accept = "application/json;as=" + partial + ";g=meta.k8s.io;v=v1," + accept
	}
	return c.rest.Get().AbsPath(groupPath(q.Resource.Group, q.Resource.Version)).
		NamespaceIfScoped(q.Namespace, q.Resource.Namespaced && q.Namespace != "").
		Resource(q.Resource.Plural).SetHeader("Accept", accept)
}

func (c *Client) collection(q Query, partial string) *rest.Request {
	request := c.request(q, partial)
	if q.Name != "" {
		request.Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", q.Name).String())
	}
	return request
}

// Get returns the metadata of the one object that q names.
func (c *Client) Get(ctx context.Context, q Query) (Metadata, error) {
	var object struct{ Metadata Metadata }
	err := c.fetch(ctx, c.request(q, "PartialObjectMetadata").Name(q.Name), requestTimeout, &object)
	return object.Metadata, err
}

type list[Item any] struct {
	Metadata struct{ ResourceVersion, Continue string }
	Items    []Item
}

// List calls visit with the metadata of each object, a page at a time. It returns the version to watch from.
func (c *Client) List(ctx context.Context, q Query, visit func(Metadata)) (version string, err error) {
	for next := ""; ; {
		var page list[struct{ Metadata Metadata }]
		if err := c.fetch(ctx, c.collection(q, "PartialObjectMetadataList").Param("limit", pageSize).Param("continue", next), requestTimeout, &page); err != nil {
			return "", err
		}
		for _, item := range page.Items {
			visit(item.Metadata)
		}
		if next = page.Metadata.Continue; next == "" {
			return page.Metadata.ResourceVersion, nil
		}
	}
}

// Version returns the version from which a watch shows what happens from now on. It lists one object at most.
func (c *Client) Version(ctx context.Context, q Query) (string, error) {
	var page list[struct{}]
	err := c.fetch(ctx, c.collection(q, "PartialObjectMetadataList").Param("limit", "1"), requestTimeout, &page)
	return page.Metadata.ResourceVersion, err
}
