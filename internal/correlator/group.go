package correlator

import (
	"slices"
	"time"
)

const (
	// maxIncidentsPerRule is how many incidents one rule may lead for one workload at a time.
	// Further objects share one more, so that errors which all differ cannot flood a channel.
	maxIncidentsPerRule = 10
	// onsetWindow is how close together different workloads must begin to fail alike to
	// share a cause. Without it, an old time-out in one operator would hide a new one in another.
	onsetWindow = 10 * time.Minute
)

// fault is a set of linked alerts, in order of priority.
type fault struct {
	nodes []*node
	start time.Time
	// incident is empty unless one of the alerts already has one.
	incident string
}

// faultsOf returns the faults that linkFaults has made, in the order in which they began.
func faultsOf(nodes []*node) []*fault {
	var faults []*fault
	byRoot := map[*node]*fault{}
	for _, n := range slices.SortedFunc(slices.Values(nodes), nodesByPriority) {
		root := n.root()
		f := byRoot[root]
		if f == nil {
			f = &fault{start: n.StartedAt, incident: root.faultIncident}
			byRoot[root], faults = f, append(faults, f)
		}
		f.nodes, f.start = append(f.nodes, n), earliest(f.start, n.StartedAt)
	}
	slices.SortStableFunc(faults, func(a, b *fault) int { return a.start.Compare(b.start) })
	return faults
}

// group is an incident while faults are being added to it.
type group struct {
	// id is empty for a new incident.
	id    string
	nodes []*node
	// end is the latest end of its nodes, and unending is set if one has none.
	end      time.Time
	unending bool
	// onsets holds, for each of the group's keys, when its faults began.
	onsets map[groupKey]period
}

type period struct{ from, to time.Time }

func (g *group) reaches(at time.Time) bool { return g.unending || reaches(g.end, at) }

// takes reports whether a fault with one of the group's keys belongs in it.
func (g *group) takes(key groupKey, f *fault) bool {
	if key.scope != "" {
		return g.reaches(f.start)
	}
	onsets, start := g.onsets[key], f.nodes[0].StartedAt
	return g.reaches(f.start) && onsets.from.Sub(start) <= onsetWindow && start.Sub(onsets.to) <= onsetWindow
}

// grouping assigns faults to incidents.
type grouping struct {
	groups []*group
	byID   map[string]*group
	byKey  map[groupKey][]*group
	byRule map[groupKey][]*group
}

// groupFaults sets the incident of each linked node that has none. Open holds
// the incidents that there are already, by id.
func groupFaults(nodes []*node, open map[string]*incident) {
	g := &grouping{byID: map[string]*group{}, byKey: map[groupKey][]*group{}, byRule: map[groupKey][]*group{}}
	faults := faultsOf(nodes)
	for _, f := range faults {
		if f.incident != "" {
			g.addToItsIncident(f)
		}
	}
	for _, id := range sortedKeys(open) {
		for symptom := range open[id].superseded {
			g.index(g.existing(id), symptom.keys(open[id].class()), time.Time{})
		}
	}
	for _, f := range faults {
		if f.incident == "" {
			g.add(g.choose(f), f)
		}
	}
	for _, group := range g.groups {
		if group.id == "" {
			group.id = g.newID(group)
		}
		for _, n := range group.nodes {
			n.incident = group.id
		}
	}
}

func (g *grouping) existing(id string) *group {
	if g.byID[id] == nil {
		g.byID[id] = g.newGroup()
		g.byID[id].id = id
	}
	return g.byID[id]
}

func (g *grouping) newGroup() *group {
	g.groups = append(g.groups, &group{onsets: map[groupKey]period{}})
	return g.groups[len(g.groups)-1]
}

// addToItsIncident also keeps the keys of the alert that led the fault so far:
// objects that fail alike pass through the same symptoms, some minutes apart.
func (g *grouping) addToItsIncident(f *fault) {
	group := g.existing(f.incident)
	g.add(group, f)
	if at := slices.IndexFunc(f.nodes, func(n *node) bool { return n.incident != "" }); at > 0 {
		former := f.nodes[at]
		former.superseded = true
		g.index(group, former.keys(), former.StartedAt)
	}
}

// choose returns the group that a fault belongs in, which may be a new one.
func (g *grouping) choose(f *fault) *group {
	lead := f.nodes[0]
	for _, key := range lead.keys() {
		for _, candidate := range g.byKey[key] {
			if candidate.takes(key, f) {
				return candidate
			}
		}
	}
	key := lead.ruleKey()
	g.byRule[key] = slices.DeleteFunc(g.byRule[key], func(other *group) bool { return !other.reaches(f.start) })
	if len(g.byRule[key]) <= maxIncidentsPerRule {
		return g.newGroup()
	}
	// The overflow is the incident with the most different symptoms, or else the newest.
	overflow := g.byRule[key][0]
	for _, candidate := range g.byRule[key] {
		if len(candidate.onsets) >= len(overflow.onsets) {
			overflow = candidate
		}
	}
	return overflow
}

func (g *grouping) add(group *group, f *fault) {
	group.nodes = append(group.nodes, f.nodes...)
	for _, n := range f.nodes {
		group.end, group.unending = latest(group.end, n.end), group.unending || n.end.IsZero()
	}
	lead := f.nodes[0]
	g.index(group, lead.keys(), lead.StartedAt)
	if key := lead.ruleKey(); !slices.Contains(g.byRule[key], group) {
		g.byRule[key] = append(g.byRule[key], group)
	}
}

// index lets a group be found by more keys.
func (g *grouping) index(group *group, keys []groupKey, onset time.Time) {
	for _, key := range keys {
		onsets, known := group.onsets[key]
		if !known {
			onsets = period{onset, onset}
			g.byKey[key] = append(g.byKey[key], group)
		}
		group.onsets[key] = period{earliest(onsets.from, onset), latest(onsets.to, onset)}
	}
}

// newID names an incident after the alert that fired first, so that scan and serve agree on it.
func (g *grouping) newID(group *group) string {
	first := slices.MinFunc(group.nodes, func(a, b *node) int { return byFiring(a.Alert, b.Alert) })
	id := digest("incident", first.ID)
	for g.byID[id] != nil {
		id = digest(id)
	}
	return id
}
