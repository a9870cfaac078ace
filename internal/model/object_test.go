package model

import "testing"

func TestTwoKnownKindsAreNeverOneObject(t *testing.T) {
	cluster := Object{Group: "cluster.x-k8s.io", Kind: "Cluster", Namespace: "shop", Name: "prod"}
	for _, c := range []struct {
		other Object
		want  bool
	}{
		{Object{Name: "prod"}, true},
		{Object{Kind: "cluster", Namespace: "shop", Name: "prod"}, true},
		{Object{Resource: "clusters", Namespace: "shop", Name: "prod"}, true},
		{Object{Resource: "machinepools", Namespace: "shop", Name: "prod"}, false},
		{Object{Kind: "MachinePool", Namespace: "shop", Name: "prod"}, false},
		{Object{Group: "postgresql.example.com", Kind: "Cluster", Namespace: "shop", Name: "prod"}, false},
		{Object{Kind: "Cluster", Namespace: "web", Name: "prod"}, false},
		{Object{Kind: "Cluster", Namespace: "shop", Name: "test"}, false},
	} {
		if cluster.MayBe(c.other) != c.want || c.other.MayBe(cluster) != c.want {
			t.Errorf("%+v: want %v", c.other, c.want)
		}
	}
}

func TestPlural(t *testing.T) {
	for kind, want := range map[string]string{
		"": "", "Pod": "pods", "Ingress": "ingresses", "NetworkPolicy": "networkpolicies", "Gateway": "gateways",
		"Endpoints": "endpoints", "Elasticsearch": "elasticsearches",
	} {
		if got := Plural(kind); got != want {
			t.Errorf("%s: got %q, want %q", kind, got, want)
		}
	}
}
