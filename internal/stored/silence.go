package stored

import (
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Silence is a model.Silence as it is stored.
type Silence struct {
	ID             string           `json:"id"`
	Match          silenceMatch     `json:"match"`
	Title          string           `json:"title,omitempty"`
	Objects        []silencedObject `json:"objects,omitempty"`
	ObjectsLeftOut int              `json:"objects_left_out,omitempty"`
	Author         string           `json:"author,omitempty"`
	Comment        string           `json:"comment,omitempty"`
	CreatedAt      time.Time        `json:"created_at"`
	ExpiresAt      time.Time        `json:"expires_at"`
	Status         string           `json:"status"`
	Alerts         int              `json:"alerts,omitempty"`
}

// FromSilence returns the stored form of a silence.
func FromSilence(s model.Silence) Silence {
	return Silence{
		ID: s.ID, Match: silenceMatch(s.Match), Title: s.Title, Objects: Each(s.Objects, fromSilencedObject), ObjectsLeftOut: s.ObjectsLeftOut,
		Author: s.Author, Comment: s.Comment, CreatedAt: s.CreatedAt, ExpiresAt: s.ExpiresAt, Status: string(s.Status), Alerts: s.Alerts,
	}
}

// Model returns the silence that was stored.
func (s Silence) Model() model.Silence {
	return model.Silence{
		ID: s.ID, Match: model.SilenceMatch(s.Match), Title: s.Title, Objects: Each(s.Objects, silencedObject.model), ObjectsLeftOut: s.ObjectsLeftOut,
		Author: s.Author, Comment: s.Comment, CreatedAt: s.CreatedAt, ExpiresAt: s.ExpiresAt, Status: model.SilenceStatus(s.Status), Alerts: s.Alerts,
	}
}

type silenceMatch struct {
	Cluster   string `json:"cluster,omitempty"`
	Operator  string `json:"operator,omitempty"`
	Rule      string `json:"rule,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Incident  string `json:"incident,omitempty"`
}

type silencedObject struct {
	Cluster  string `json:"cluster,omitempty"`
	Operator string `json:"operator"`
	Object   object `json:"object"`
}

func fromSilencedObject(o model.SilencedObject) silencedObject {
	return silencedObject{Cluster: o.Cluster, Operator: o.Operator, Object: fromObject(o.Object)}
}

func (o silencedObject) model() model.SilencedObject {
	return model.SilencedObject{Cluster: o.Cluster, Operator: o.Operator, Object: o.Object.model()}
}
