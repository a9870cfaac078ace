package model

// Object names a Kubernetes object as far as a log does. Any part may be unknown.
type Object struct {
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// Path is namespace/name, or the name alone.
func (o Object) Path() string {
	if o.Namespace == "" || o.Name == "" {
		return o.Name
	}
	return o.Namespace + "/" + o.Name
}

// String is "Kind namespace/name", less the parts that are unknown.
func (o Object) String() string {
	if o.Kind == "" || o.Name == "" {
		return o.Kind + o.Path()
	}
	return o.Kind + " " + o.Path()
}
