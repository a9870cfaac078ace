package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

// reload replaces the rules, and returns the changes that follow.
func (r *rig) reload(t *testing.T, rules string) string {
	r.Changes()
	r.SetRules(loadRules(t, rules))
	r.wait(second)
	return describe(r.Changes())
}

func describe(alerts []model.Alert) string {
	var all []string
	for _, a := range alerts {
		all = append(all, strings.TrimSpace(fmt.Sprint(a.Rule, " ", a.Count, " ", a.Severity, " ", a.Status, " ", a.Resolution)))
	}
	slices.Sort(all)
	return strings.Join(all, "; ")
}

func TestNewRulesReachOpenAlerts(t *testing.T) {
	r := newRig(t, loadRules(t), DefaultConfig(), 20*minute)
	r.send(chunks(logtest.Passes("orders", 0, 200*ms, 6000), "json", 500)...)
	first := r.Alerts()[0].ID
	expect(t, "a severity", r.reload(t, `overrides: [{severity: critical}]`), "reconcile-loop 6000 critical firing")
	expect(t, "a lower threshold", r.reload(t, `overrides: [{rule: reconcile-loop, when: {count: 50, within: 1m}}]`), "reconcile-loop 6000 warning firing")
	expect(t, "id", r.Alerts()[0].ID, first)
	expect(t, "an ignore", r.reload(t, `ignore: [{name: orders}]`), "reconcile-loop 6000 warning resolved ignored")
	expect(t, "ignored", r.Operators()[0].Ignored, 1)
	expect(t, "the ignore lifted", r.reload(t, ``), "reconcile-loop 6000 warning firing")
	expect(t, "ids differ", r.Alerts()[0].ID != r.Alerts()[1].ID, true)
	expect(t, "a raised threshold", r.reload(t, `overrides: [{rule: reconcile-loop, when: {count: 9000, within: 10m}}]`), "reconcile-loop 6000 warning resolved ignored")
}

func TestAnIgnoreThatExpiresKeepsTheCounts(t *testing.T) {
	r := newRig(t, loadRules(t), DefaultConfig(), 30*minute)
	r.send(chunks(logtest.Starts(0, 10*minute, 20*minute, 29*minute), "json", 10)...)
	expect(t, "ignored", r.reload(t, `ignore: [{operator: queue-operator, until: 2026-03-02T09:35:00Z}]`), "operator-restarts 3 critical resolved ignored")
	r.wait(10 * minute)
	r.send(chunks(logtest.Starts(39*minute), "json", 10)...)
	expect(t, "after the next restart", describe(r.Changes()), "operator-restarts 4 critical firing")
}

func TestChangesToAUsersAlert(t *testing.T) {
	rule := func(name, text string) string {
		return fmt.Sprintf(`alerts: [{rule: %s, match: {contains: %s}, when: {count: 3, within: 4d}}]`, name, text)
	}
	r := newRig(t, loadRules(t, rule("backup", "skipped")), DefaultConfig(), 48*hour)
	r.send(chunks(logtest.Passes("orders", 0, 24*hour, 3, line{Message: "backup skipped"}), "json", 10)...)
	expect(t, "removed", r.reload(t, ``), "backup 3 warning resolved ignored")
	expect(t, "restored", r.reload(t, rule("backup", "skipped")), "backup 3 warning firing")
	expect(t, "ids differ", r.Alerts()[0].ID != r.Alerts()[1].ID, true)
	expect(t, "renamed", r.reload(t, rule("nightly", "skipped")), "backup 3 warning resolved ignored; nightly 3 warning firing")
	expect(t, "corrected", r.reload(t, rule("nightly", "failed")), "nightly 3 warning resolved ignored")
}

func TestAUsersAlertTakesAndReturnsTheNameOfARuleOfTheAuditLog(t *testing.T) {
	rule := func(name string) string {
		return fmt.Sprintf(`alerts: [{rule: %s, match: {contains: skipped}, when: {count: 3, within: 4d}}]`, name)
	}
	r := newRig(t, loadRules(t), DefaultConfig(), 200*second)
	r.send(auditBatches(reduced(statusLoop("example.com/queues:shop/orders", 0, 500*ms, 400)), 100)...)
	expect(t, "taken", r.reload(t, rule("write-loop")), "write-loop 400 warning resolved ignored")

	r = newRig(t, loadRules(t, rule("write-loop")), DefaultConfig(), 48*hour)
	r.send(chunks(logtest.Passes("orders", 0, 24*hour, 3, line{Message: "backup skipped"}), "json", 10)...)
	expect(t, "returned", r.reload(t, rule("backup")), "backup 3 warning firing; write-loop 3 warning resolved ignored")
}

func TestEveryClassOfWordCountsInTheReadersVersion(t *testing.T) {
	versions := map[uint64]string{}
	for class := range ruleset.ClassNames() {
		set := &ruleset.Set{Profiles: []*ruleset.Profile{{Vocabulary: ruleset.NewVocabulary()}}}
		set.Profiles[0].AddWord("frobnicate", ruleset.ClassNames()[class])
		expect(t, "the class with the same version as "+class, versions[readerVersion(set)], "")
		versions[readerVersion(set)] = class
	}
}

func TestAnExcludedOperatorStopsFiring(t *testing.T) {
	r := newRig(t, loadRules(t), DefaultConfig(), 90*second)
	r.send(chunks(hotLoop(), "json", 500)...)
	cfg := DefaultConfig()
	cfg.Operators.Exclude = []string{"queue-operator"}
	r.restartWith(cfg)
	r.wait(second)
	expect(t, "alerts", describe(r.Alerts()), "reconcile-loop 900 warning resolved ignored")
	expect(t, "operators", len(r.Operators()), 0)
}

func TestAShortQuietTimeDoesNotBreakARule(t *testing.T) {
	set := loadRules(t, `overrides: [{rule: stuck-error, quiet: 10m}]`)
	expect(t, "alerts", verdicts(judged(t, set, chunks(logtest.Passes("orders", 0, 16*minute, 8, failure("no disk")), "json", 1)), true), "stuck-error orders 8")
}

func TestAProfileThatChangesSignaturesKeepsTheCounts(t *testing.T) {
	steps := func(from int) log {
		return logtest.Passes("orders", 0, second, 400, line{Message: "checked", Fields: []string{"flavour", "mild"}}).WithoutIDs()[from : from+200]
	}
	r := newRig(t, loadRules(t), DefaultConfig(), 200*second)
	r.send(chunks(steps(0), "json", 500)...)
	id := r.Alerts()[0].ID
	r.SetRules(loadRules(t, `profiles: [{name: flavours, keys: {ignore: flavour}}]`))
	r.send(chunks(steps(200), "json", 500)...)
	expect(t, "alerts", verdicts(r.Alerts(), true)+" "+r.Alerts()[0].ID, "reconcile-loop orders 400 "+id)
}

func TestOneOperatorsFloodHidesNoOthersFault(t *testing.T) {
	var flood log
	for i := range maxFiring + 50 {
		flood = append(flood, logtest.Passes(fmt.Sprint("queue-", i), 0, 2*minute, 5, failure("no disk"))...)
	}
	r := newRig(t, loadRules(t), DefaultConfig(), 8*minute)
	r.send(chunks(flood, "json", 2000)...)
	r.send(from(model.Source{Workload: "mail-operator"}, chunks(flood[:5], "json", 5))...)
	operators := r.Operators()
	expect(t, "the other operator", operators[0].Firing, 1)
	expect(t, "the flood", fmt.Sprint(operators[1].Firing, " ", operators[1].HeldBack), "10000 50")
	expect(t, "it is said", strings.Contains(operators[1].BlindSpot, "50 more alerts"), true)
}

func TestAUsersAlertWinsTheNameOfANewerBuiltIn(t *testing.T) {
	set := loadRules(t, `alerts: [{rule: needless-writes, match: {contains: Updating}, when: {count: 3, within: 1h}}]`)
	alerts := judged(t, set, chunks(logtest.Passes("orders", 0, 30*second, 30, child("Updating Service", "web")), "json", 100))
	expect(t, "alerts", verdicts(alerts, true), "needless-writes orders 30")
	expect(t, "detector", alerts[0].Detector, "custom")
	expect(t, "advice", alerts[0].Advice, false)
	expect(t, "warnings", len(set.Warnings), 1)
}
