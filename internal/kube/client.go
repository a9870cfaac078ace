// Package kube reads from the Kubernetes API: it discovers resources, and gets,
// lists and watches objects. It has no call that writes.
//
// Objects are plain JSON. The typed clients, and client-go's discovery, would
// link in every built-in type, which costs memory in all commands.
package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	// maxRequests is how many requests are under way at once, watches aside.
	maxRequests = 16
	// requestTimeout limits a request, so that an aggregated API that hangs does not hold a slot of the semaphore.
	requestTimeout = 10 * time.Second
)

// Config says which cluster to reach, as kubectl's flags of the same names do. With none
// of them, that is by KUBECONFIG, else by ~/.kube/config, else by the pod's service account.
type Config struct {
	Kubeconfig, Context, Namespace string
	UserAgent                      string
}

// Client reads from one cluster. It is safe for concurrent use.
type Client struct {
	// Host is the API server's address.
	Host string
	// Namespace is the one given, else the context's, else "default".
	Namespace string

	rest      *rest.RESTClient
	semaphore chan struct{}
}

// NewClient loads the kubeconfig. It does not yet talk to the server.
func NewClient(config Config) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = config.Kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: config.Context}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	restConfig, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; set KUBECONFIG, or pass --kubeconfig or --context")
	} else if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	restConfig.UserAgent = config.UserAgent
	// Every kind is watched, the deprecated ones too, so the server's warnings tell the user nothing.
	restConfig.WarningHandler = rest.NoWarnings{}
	// maxRequests limits the load instead. At client-go's 5 a second, a watch would end before it had begun.
	restConfig.QPS = -1
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(restConfig))
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	return &Client{Host: restConfig.Host, Namespace: cmp.Or(config.Namespace, namespace), rest: client, semaphore: make(chan struct{}, maxRequests)}, nil
}

// fetch waits for a slot, makes a request, and decodes the reply.
func (c *Client) fetch(ctx context.Context, request *rest.Request, timeout time.Duration, reply any) error {
	select {
	case c.semaphore <- struct{}{}:
		defer func() { <-c.semaphore }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	body, err := open(ctx, request)
	if err != nil {
		return err
	}
	defer body.Close()
	return json.NewDecoder(body).Decode(reply)
}

// open makes a request. Its errors leave out the URL, so that one cause reads the same for every resource.
func open(ctx context.Context, request *rest.Request) (io.ReadCloser, error) {
	body, err := request.Stream(ctx)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return body, err
}

// IsForbidden reports whether the user lacks the right to make a request.
func IsForbidden(err error) bool { return apierrors.IsForbidden(err) }

// IsNotFound reports whether what was asked for does not exist.
func IsNotFound(err error) bool { return apierrors.IsNotFound(err) }
