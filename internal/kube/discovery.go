package kube

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/loopwatch/loopwatch/internal/text"
)

// groupTimeout is how long an API group may take to list its resources. All wait for the slowest.
const groupTimeout = 5 * time.Second

// Resource is a type of object that can be listed and watched.
type Resource struct {
	Group, Version, Kind string
	// Plural is its name in the API's paths.
	Plural     string
	Namespaced bool

	singular   string
	shortNames []string
}

// String returns the name that RBAC and kubectl use: "deployments.apps".
func (r *Resource) String() string {
	return schema.GroupResource{Group: r.Group, Resource: r.Plural}.String()
}

func groupPath(group, version string) string {
	if group == "" {
		return path.Join("/api", version)
	}
	return path.Join("/apis", group, version)
}

// Catalog is what a server offers.
type Catalog struct {
	// Resources are in the server's order of priority, each at its preferred version.
	Resources []*Resource
	// Broken holds the error of each group and version that did not answer, as with an aggregated API that is down.
	Broken map[string]error
}

// Discover asks the server for its resources.
func (c *Client) Discover(ctx context.Context) (*Catalog, error) {
	var groups metav1.APIGroupList
	listGroups := func() error { return c.fetch(ctx, c.rest.Get().AbsPath("/apis"), requestTimeout, &groups) }
	err := listGroups()
	if errors.Is(err, context.DeadlineExceeded) {
		// The first request runs the credential plugin, and a person who signs in can use up all its time.
		err = listGroups()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the API server at %s: %w", c.Host, err)
	}

	versions := []schema.GroupVersion{{Version: "v1"}}
	for _, group := range groups.Groups {
		for _, version := range group.Versions { // The preferred one is the first.
			versions = append(versions, schema.GroupVersion{Group: group.Name, Version: version.Version})
		}
	}
	lists, errs := make([]metav1.APIResourceList, len(versions)), make([]error, len(versions))
	var requests sync.WaitGroup
	for i, v := range versions {
		requests.Go(func() {
			errs[i] = c.fetch(ctx, c.rest.Get().AbsPath(groupPath(v.Group, v.Version)), groupTimeout, &lists[i])
		})
	}
	requests.Wait()

	catalog := &Catalog{Broken: map[string]error{}}
	seen := map[string]bool{}
	for i, v := range versions {
		if errs[i] != nil {
			catalog.Broken[v.String()] = errs[i]
		}
		for _, r := range lists[i].APIResources {
			resource := &Resource{Group: v.Group, Version: v.Version, Kind: r.Kind, Plural: r.Name, Namespaced: r.Namespaced, singular: r.SingularName, shortNames: r.ShortNames}
			if slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "watch") && !seen[resource.String()] {
				seen[resource.String()] = true
				catalog.Resources = append(catalog.Resources, resource)
			}
		}
	}
	return catalog, ctx.Err()
}

// Match returns the resources that a name can mean, the likeliest first. As in
// kubectl, it is a plural, a singular, a kind or a short name, in any case, and
// may be followed by a group or by a version and a group: deploy, deployments.v1.apps.
func (c *Catalog) Match(name string) ([]*Resource, error) {
	word, qualifier, _ := strings.Cut(strings.ToLower(name), ".")
	var full, short []*Resource
	var known []string
	for _, r := range c.Resources {
		known = append(known, r.Plural, strings.ToLower(r.Kind))
		switch {
		case !r.inGroup(qualifier):
		case word == r.Plural, word == r.singular && word != "", strings.EqualFold(word, r.Kind):
			full = append(full, r)
		case slices.Contains(r.shortNames, word):
			short = append(short, r)
		}
	}
	if matches := slices.Concat(full, short); len(matches) > 0 {
		return matches, nil
	}
	problem := fmt.Sprintf("the server has no resource type %q that can be watched", name)
	for groupVersion, err := range c.Broken {
		if qualifier != "" && strings.HasPrefix(groupVersion, qualifier+"/") {
			return nil, fmt.Errorf("%s: %s: %w", problem, groupVersion, err)
		}
	}
	if closest := text.Closest(word, known); closest != "" && closest != word {
		problem += fmt.Sprintf("; did you mean %q?", closest)
	}
	return nil, errors.New(problem)
}

// inGroup reports whether a qualifier is the start of the resource's group, with or without a version before it.
// Any version will do, since all of them serve the same objects.
func (r *Resource) inGroup(qualifier string) bool {
	if strings.HasPrefix(r.Group, qualifier) {
		return true
	}
	version, group, _ := strings.Cut(qualifier, ".")
	return len(version) > 1 && version[0] == 'v' && '0' <= version[1] && version[1] <= '9' && group == r.Group
}

// IsOf reports whether an owner reference is to an object of this resource.
func (r *Resource) IsOf(owner Owner) bool {
	return r.Kind == owner.Kind && r.Group == schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group
}
