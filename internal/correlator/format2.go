package correlator

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/stored"
)

// formatVersion is the version of the types in this file, which are all that this
// package stores. A field may be added to them; renaming or removing one needs a new version.
const formatVersion = 2

// decode reads a value that has the field version.
func decode(what string, data []byte, value any) error {
	version, err := versionOf(data)
	switch {
	case version > formatVersion:
		return model.NewerFormat(what, version, formatVersion)
	case err == nil && version != formatVersion:
		err = fmt.Errorf("it has version %d", version)
	case err == nil:
		err = json.Unmarshal(data, value)
	}
	if err != nil {
		return fmt.Errorf("%s cannot be read: %w", what, err)
	}
	return nil
}

func versionOf(data []byte) (int, error) {
	var head struct {
		Version int `json:"version"`
	}
	err := json.Unmarshal(data, &head)
	return head.Version, err
}

// updateV2 is one message from a partition. The messages of one tick have the same At.
// Entry is entryV2, or its encoding.
type updateV2[Entry any] struct {
	Version int       `json:"version"`
	At      time.Time `json:"at"`
	Entries []Entry   `json:"entries"`
}

// entryV2 has one field set.
type entryV2 struct {
	Alert    *stored.Alert `json:"alert,omitempty"`
	Operator *heartbeatV2  `json:"operator,omitempty"`
	// AllAlerts and AllOperators say that this tick has named every firing alert, or every operator, of the partition.
	AllAlerts    bool `json:"all_alerts,omitempty"`
	AllOperators bool `json:"all_operators,omitempty"`
	// Incident is handed over from format 1.
	Incident *incidentV2 `json:"incident,omitempty"`

	// The rest are commands.
	Silence       *stored.Silence `json:"silence,omitempty"`
	ExpireSilence string          `json:"expire_silence,omitempty"`
	Dismiss       string          `json:"dismiss,omitempty"`
	NewSink       string          `json:"new_sink,omitempty"`
	Watch         *watchV2        `json:"watch,omitempty"`
}

type heartbeatV2 struct {
	Name    string        `json:"name"`
	Cluster string        `json:"cluster,omitempty"`
	Events  bool          `json:"events,omitempty"`
	Audit   bool          `json:"audit,omitempty"`
	Lines   int64         `json:"lines"`
	Idle    time.Duration `json:"silence,omitempty"`
	Live    bool          `json:"live,omitempty"`
	From    time.Time     `json:"from,omitzero"`
	To      time.Time     `json:"to,omitzero"`
	Pauses  []pauseV2     `json:"pauses,omitempty"`
}

type pauseV2 struct {
	Length time.Duration `json:"length"`
	End    time.Time     `json:"end"`
}

// trackerV2 is a Tracker's snapshot.
type trackerV2 struct {
	Version  int                    `json:"version"`
	Sent     map[string]sentAlertV2 `json:"sent"`
	Handover []entryV2              `json:"handover,omitempty"`
	Resend   bool                   `json:"resend,omitempty"`
}

type sentAlertV2 struct {
	Status   string `json:"status"`
	Severity string `json:"severity"`
	Links    uint64 `json:"links"`
}

// correlatorV2 is the first line of a Correlator's snapshot. Its maps are by alert id,
// and Operators by name. The bulk follows in so many Records, one to a line.
type correlatorV2 struct {
	Version    int                       `json:"version"`
	Firing     map[string]originV2       `json:"firing"`
	Resolved   map[string]resolvedV2     `json:"resolved"`
	Operators  map[string]operatorLogV2  `json:"operators"`
	Silences   map[string]stored.Silence `json:"silences,omitempty"`
	Stopped    map[string]stored.Alert   `json:"stopped,omitempty"`
	NewSinks   map[string]backfillV2     `json:"new_sinks,omitempty"`
	Watches    map[string]watchV2        `json:"watches,omitempty"`
	Ticked     time.Time                 `json:"ticked,omitzero"`
	TickWanted bool                      `json:"tick_wanted,omitempty"`
	Records    int                       `json:"records"`
}

// recordV2 has one field set.
type recordV2 struct {
	Incident *incidentV2 `json:"incident,omitempty"`
	Member   *memberV2   `json:"member,omitempty"`
	Arrived  *changeV2   `json:"arrived,omitempty"`
	Ended    *changeV2   `json:"ended,omitempty"`
}

// incidentV2 has its Members only in a handover. In a snapshot they are the records that follow it.
type incidentV2 struct {
	ID         string         `json:"id"`
	Past       bool           `json:"past,omitempty"`
	Since      time.Time      `json:"since"`
	Members    []memberV2     `json:"members,omitempty"`
	Superseded []supersededV2 `json:"outgrown,omitempty"`
	Summary    summaryV2      `json:"summary"`
	Peak       summaryV2      `json:"peak"`
	Sent       int            `json:"sent"`
	Notified   notifyLogV2    `json:"told"`
	Recorded   int            `json:"recorded,omitempty"`
}

type memberV2 struct {
	Alert  stored.Alert `json:"alert"`
	Cause  string       `json:"cause,omitempty"`
	Unsent bool         `json:"untold,omitempty"`
}

type supersededV2 struct {
	Cluster  string    `json:"cluster,omitempty"`
	Operator string    `json:"operator"`
	Symptom  string    `json:"symptom"`
	At       time.Time `json:"at"`
}

type scopeV2 struct {
	Objects   int `json:"objects"`
	Operators int `json:"operators"`
	Clusters  int `json:"clusters"`
}

type summaryV2 struct {
	Scope    scopeV2 `json:"scope"`
	Title    string  `json:"title"`
	Operator string  `json:"operator"`
}

type notifyLogV2 struct {
	At       time.Time     `json:"at"`
	Scope    scopeV2       `json:"scope"`
	Severity string        `json:"severity"`
	Symptoms []string      `json:"symptoms"`
	Causes   []string      `json:"causes,omitempty"`
	Fight    bool          `json:"fight,omitempty"`
	Joined   int           `json:"joined,omitempty"`
	JoinedAt time.Time     `json:"joined_at,omitzero"`
	Surged   bool          `json:"surged,omitempty"`
	Interval time.Duration `json:"interval"`
	OpenedAt time.Time     `json:"opened_at,omitzero"`
}

type changeV2 struct {
	Alert stored.Alert `json:"alert"`
	Since time.Time    `json:"since"`
	Held  bool         `json:"held,omitempty"`
}

type originV2 struct {
	Partition int       `json:"partition"`
	At        time.Time `json:"at"`
}

type resolvedV2 struct {
	Incident string    `json:"incident"`
	At       time.Time `json:"at"`
}

type operatorLogV2 struct {
	Origin        originV2    `json:"origin"`
	Heartbeat     heartbeatV2 `json:"heartbeat"`
	HeardAt       time.Time   `json:"heard_at"`
	ArrivalPauses []pauseV2   `json:"arrival_pauses,omitempty"`
	TroubleFrom   time.Time   `json:"trouble_from,omitzero"`
	TroubleTo     time.Time   `json:"trouble_to,omitzero"`
	Dismissed     bool        `json:"dismissed,omitempty"`
}

type backfillV2 struct {
	Since time.Time       `json:"since"`
	Done  map[string]bool `json:"done"`
}

// watchV2 has Alert in a command, and Unsent in a snapshot.
type watchV2 struct {
	Alert  string       `json:"alert,omitempty"`
	Result stored.Watch `json:"result"`
	Unsent bool         `json:"untold,omitempty"`
}
