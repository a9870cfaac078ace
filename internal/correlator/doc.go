// Package correlator makes incidents of alerts, and decides what is sent about
// them and when. It does no I/O and reads no clock.
//
// Grouping has two steps. Alerts that describe the same trouble are linked into
// a fault: they concern one object, a parent and its child, or both sides of a
// fight (link.go). Faults with the same group key then share an incident, across
// objects, operators and clusters (group.go).
//
// In serve, each partition's [Tracker] sends its changes to the one [Correlator].
// The scan command runs the same grouping in memory, through [Correlate] or a [Follower].
package correlator
