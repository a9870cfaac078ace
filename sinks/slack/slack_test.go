package slack

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/sinktest"
	"github.com/loopwatch/loopwatch/internal/text"
	"github.com/loopwatch/loopwatch/sinks"
)

var (
	ownMarkup = regexp.MustCompile(`<!date\^\d+\^[^<>]+>|<https://(loopwatch|logs)\.example\.com/[^<>| ]*\|[A-Za-z ]+>`)
	entity    = regexp.MustCompile(`&(amp|lt|gt);`)
)

func bot(e sinks.Endpoint) Config {
	e.Auth.Token = "xoxb-test"
	return Config{Endpoint: e, Channel: "C123"}
}

// read holds a message to Slack's rules and limits, and returns the text of its blocks.
func read(t *testing.T, r sinktest.Request) string {
	t.Helper()
	body := gjson.ParseBytes(r.Body)
	top := body.Get("text").String()
	if top == "" || strings.ContainsAny(top, "<>") || strings.Contains(top, "://") || strings.Contains(top, "@h") {
		t.Errorf("the top-level text is empty, or can link or mention: %.200q", top)
	}
	var all []string
	for _, block := range body.Get("blocks").Array() {
		object := block.Get("text")
		if !object.Exists() {
			object = block.Get("elements.0")
		}
		s := object.Get("text").String()
		bare := entity.ReplaceAllString(ownMarkup.ReplaceAllString(s, ""), "")
		if !object.Get("verbatim").Bool() || object.Get("emoji").Exists() || s == "" || utf8.RuneCountInString(s) > 3000 ||
			strings.ContainsAny(bare, "<>&\x1b\u202e") || strings.Count(s, "`")%2 != 0 || strings.Count(s, "```") > 2 {
			t.Errorf("bad block: %s", block.Raw)
		}
		all = append(all, s)
	}
	joined := strings.Join(all, "\n")
	if len(all) > 50 || utf8.RuneCountInString(joined) > 13000 {
		t.Errorf("%d blocks with %d bytes", len(all), len(joined))
	}
	return joined
}

func TestContract(t *testing.T) {
	for name, config := range map[string]func(sinks.Endpoint) Config{"webhook": func(e sinks.Endpoint) Config { return Config{Endpoint: e} }, "bot": bot} {
		t.Run(name, func(t *testing.T) {
			sinktest.Contract(t, sinktest.Subject{
				Open: func(e sinks.Endpoint) (sinks.Sink, error) { return New(config(e), sinktest.Links(), &sinktest.Store{}) },
				Read: func(t *testing.T, r sinktest.Request) model.Status {
					if strings.Contains(read(t, r), "*Resolved: ") {
						return model.Resolved
					}
					return model.Firing
				},
			})
		})
	}
}

func open(t *testing.T, cfg Config, store sinks.Store) sinks.Sink {
	t.Helper()
	sink, err := New(cfg, sinktest.Links(), store)
	if err != nil || cfg.Validate() != nil {
		t.Fatal(err, cfg.Validate())
	}
	return sink
}

func TestWording(t *testing.T) {
	fighting := sinktest.Alert("a")
	fighting.Rivals = []model.Rival{{
		Operator: "ops/scaler", Object: model.Object{Kind: "Scaler", Namespace: "shop", Name: "s"},
		Target: model.Object{Kind: "Deployment", Namespace: "shop", Name: "a"},
	}}
	opened := sinktest.Opened(fighting)
	opened.At = opened.Since.Add(5 * time.Minute)
	crowd := sinktest.Opened(sinktest.Alert("a"), sinktest.Alert("b"))
	crowd.Objects = 1500
	silent := sinktest.Resolved(opened)
	silent.Alerts[0].Resolution = model.Silent
	past := sinktest.Resolved(opened)
	past.Reason = model.ReasonPast
	reminder := opened
	reminder.Reason, reminder.Changed = model.ReasonReminder, 0

	for name, c := range map[string]struct {
		n    model.Notification
		want []string
	}{
		"opened": {opened, []string{
			":large_orange_circle: *Reconcile loop on Widget shop/a*\n", "`widget-system/widget-operator` · since <!date^1768471200^", "|15 Jan 10:00 UTC> (5m)",
			"was reconciled 1,500 times", "`Deployment shop/a` is also written by `ops/scaler`, for `Scaler shop/s`.",
			"```reconciling\nupdating Deployment &lt;name&gt;```", "*Next step*\nRun `kubectl get widget a -n shop`.",
			"<https://loopwatch.example.com/alerts/id-a|Open in loopwatch> · <https://logs.example.com/?app=widget-operator&amp;q=a|Logs>",
		}},
		"crowd":              {crowd, []string{"`shop/a`, `shop/b` and 1,498 more", "For example: Widget shop/a"}},
		"resolved":           {sinktest.Resolved(opened), []string{":white_check_mark: *Resolved: Reconcile loop", "It lasted 5m. The operator kept logging"}},
		"silent":             {silent, []string{":white_circle: *Gone quiet: ", "the fault may go on unseen"}},
		"ignored":            {sinktest.Ended(model.Ignored, model.Ignored), []string{":white_circle: *Ignored: Reconcile loop", "The fault may go on."}},
		"ignored or silent":  {sinktest.Ended(model.Ignored, model.Silent), []string{":white_circle: *Gone quiet: "}},
		"ignored or settled": {sinktest.Ended(model.Settled, model.Ignored), []string{"*Resolved: ", "the others, which may go on"}},
		"past":               {past, []string{":white_circle: *Already over: ", "was reconciled", "over before its lines arrived"}},
		"reminder":           {reminder, []string{"*Still firing: ", "was reconciled", "*Possible fight*"}},
	} {
		receiver := sinktest.NewReceiver(t)
		receiver.Next(sinktest.Answer(http.StatusOK, "ok"))
		sinktest.Send(t, open(t, Config{Endpoint: receiver.Endpoint("")}, nil), c.n)
		got := read(t, receiver.Requests()[0])
		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %q:\n%s", name, want, got)
			}
		}
	}
}

func TestFollowUpsGoInTheThreadAcrossRestarts(t *testing.T) {
	receiver, store := sinktest.NewReceiver(t), &sinktest.Store{}
	opened := sinktest.Opened(sinktest.Alert("a"))
	update := opened
	update.ID, update.Reason = "update1", model.ReasonUpdated
	receiver.Next(sinktest.Answer(http.StatusOK, `{"ok":true,"ts":"1.10"}`))
	for _, n := range []model.Notification{opened, update, sinktest.Resolved(opened)} {
		sinktest.Send(t, open(t, bot(receiver.Endpoint("/api")), store), n)
	}
	for i, want := range []string{`["C123"]`, `["C123","1.10"]`, `["C123","1.10",true]`} {
		r := receiver.Requests()[i]
		got := gjson.GetBytes(r.Body, "[channel,thread_ts,reply_broadcast]").Raw
		if got != want || r.Path != "/api/chat.postMessage" || r.Header.Get("Authorization") != "Bearer xoxb-test" {
			t.Errorf("message %d to %s has %s, want %s", i, r.Path, got, want)
		}
	}
	if len(store.Values) != 0 {
		t.Errorf("the ended incident left %v", store.Values)
	}
}

func TestAnIncidentThatOnlyWentQuietGoesOnInItsThread(t *testing.T) {
	receiver, store := sinktest.NewReceiver(t), &sinktest.Store{}
	opened := sinktest.Opened(sinktest.Alert("a"))
	reopened := opened
	reopened.ID, reopened.Reopened = "reopened1", true
	receiver.Next(sinktest.Answer(http.StatusOK, `{"ok":true,"ts":"1.10"}`))
	sinktest.Send(t, open(t, bot(receiver.Endpoint("/api")), store), opened, sinktest.Ended(model.Silent), reopened)
	last := receiver.Requests()[2].Body
	if got := gjson.GetBytes(last, "[thread_ts,reply_broadcast]").Raw; got != `["1.10",true]` || !strings.HasPrefix(gjson.GetBytes(last, "text").String(), "Firing again: ") {
		t.Errorf("it comes back as %s", last)
	}
}

func TestAMessageOnSeveralClustersSaysWhichItsExampleIsFrom(t *testing.T) {
	eu, us := sinktest.Alert("a"), sinktest.Alert("a")
	eu.Cluster, eu.Operator, us.Cluster, us.Operator = "eu", "eu/ops/w", "us", "us/ops/w"
	n, receiver := sinktest.Opened(eu, us), sinktest.NewReceiver(t)
	n.Objects, n.Operators, n.Clusters = 40, 12, 12
	sinktest.Send(t, open(t, Config{Endpoint: receiver.Endpoint("")}, nil), n)
	for _, want := range []string{"(ops/w)", "`ops/w` in `eu`, `us` and 10 more", "`shop/a` in `us` and 38 more", "For example, in `eu`: "} {
		if body := string(receiver.Requests()[0].Body); !strings.Contains(body, want) {
			t.Errorf("%q is not in %s", want, body)
		}
	}
}

func TestAMessageWithNoLinkGivesTheIncidentsID(t *testing.T) {
	m := render(sinktest.Opened(sinktest.Alert("a")), sinks.Links{}, "")
	if body, _ := json.Marshal(m); !strings.Contains(string(body), "Incident `incident1`") {
		t.Errorf("got %s", body)
	}
}

func TestAFailingStoreRepeatsNoMessage(t *testing.T) {
	receiver, store := sinktest.NewReceiver(t), &sinktest.Store{PutError: errors.New("unavailable")}
	sink, opened := open(t, bot(receiver.Endpoint("")), store), sinktest.Opened(sinktest.Alert("a"))
	if err := sink.Send(t.Context(), opened); err == nil || sinks.IsPermanent(err) {
		t.Fatalf("got %v, want a retry", err)
	}
	store.PutError = nil
	sinktest.Send(t, sink, opened)
	if len(receiver.Requests()) != 1 || len(store.Values) != 1 {
		t.Errorf("%d messages and the threads %v", len(receiver.Requests()), store.Values)
	}
}

func TestFailureInA200(t *testing.T) {
	for body, want := range map[string]sinks.Error{
		`{"ok":false,"error":"not_in_channel"}`:    {Permanent: true, EndpointAtFault: true},
		`{"ok":false,"error":"token_revoked"}`:     {Permanent: true, EndpointAtFault: true},
		`{"ok":false,"error":"invalid_blocks"}`:    {Permanent: true},
		`{"ok":false,"error":"ratelimited"}`:       {},
		`{"ok":false,"error":"internal_error"}`:    {},
		`{"ok":false,"error":"team_added_to_org"}`: {},
		`<html>`: {},
	} {
		receiver := sinktest.NewReceiver(t)
		receiver.Next(sinktest.Answer(http.StatusOK, body))
		err := open(t, bot(receiver.Endpoint("")), &sinktest.Store{}).Send(t.Context(), sinktest.Opened(sinktest.Alert("a")))
		got, ok := errors.AsType[*sinks.Error](err)
		if !ok || got.Permanent != want.Permanent || got.EndpointAtFault != want.EndpointAtFault || !strings.Contains(got.Reason, gjson.Get(body, "error").String()) {
			t.Errorf("%s gives %#v, want %#v", body, err, want)
		}
	}
}

func TestLogTextStylesNothing(t *testing.T) {
	const styled, plain = "*a* ~b~ (_c_) max_size", "∗a∗ ∼b∼ (＿c_) max_size"
	a := sinktest.Alert("a")
	a.Summary, a.NextStep = "Summary "+styled, "Step "+styled+" `ls ~/_d *`"
	n := sinktest.Opened(a)
	n.Title = "Title " + styled + " http:\u202e//example.com"
	receiver := sinktest.NewReceiver(t)
	sinktest.Send(t, open(t, Config{Endpoint: receiver.Endpoint("")}, nil), n)
	got := read(t, receiver.Requests()[0])
	for _, want := range []string{"Title " + plain, "Summary " + plain, "Step " + plain + " `ls ~/_d *`"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestEscapeCutsNoEntityOrRune(t *testing.T) {
	texts := rapid.StringOf(rapid.RuneFrom([]rune("&<>;aé世\n")))
	for seed := range 500 {
		s, limit := texts.Example(seed), 3+seed%30
		got := escape(s, limit)
		plain := strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">").Replace(strings.TrimSuffix(got, "…"))
		if len(got) > limit || !utf8.ValidString(got) || strings.ContainsAny(entity.ReplaceAllString(got, ""), "&<>") || !strings.HasPrefix(text.Printable(s), plain) {
			t.Fatalf("%q within %d is %q", s, limit, got)
		}
	}
}

func TestValidateWantsOneWayIn(t *testing.T) {
	withToken := bot(sinks.Endpoint{})
	if err := withToken.Validate(); err != nil {
		t.Errorf("a token and a channel give %v", err)
	}
	withToken.Channel = ""
	for want, cfg := range map[string]Config{
		"channel: it is missing": withToken, "url: it is missing": {},
		"channel: an incoming webhook": {Endpoint: sinks.Endpoint{URL: "http://localhost"}, Channel: "#x"},
	} {
		if err := cfg.Validate(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// answering returns a receiver that plays Slack's API for so many posts, and gives each its number as its timestamp.
func answering(t *testing.T, posts int) *sinktest.Receiver {
	receiver := sinktest.NewReceiver(t)
	for i := range posts {
		receiver.Next(sinktest.Answer(http.StatusOK, fmt.Sprintf(`{"ok":true,"ts":"%d"}`, i+1)))
	}
	return receiver
}

func TestWhatCallsForAttentionMentionsAndShowsInTheChannel(t *testing.T) {
	receiver := answering(t, 6)
	cfg, links := bot(receiver.Endpoint("")), sinktest.Links()
	cfg.Mention, links.RunbookURL = []string{"@here", "S0123456", "<@U0123456>"}, "https://wiki.example.com/{rule}"
	sink, err := New(cfg, links, &sinktest.Store{})
	if err != nil {
		t.Fatal(err)
	}
	opened := sinktest.Opened(sinktest.Alert("a"))
	update, escalated, lifted := opened, opened, opened
	update.ID, update.Reason = "update", model.ReasonUpdated
	escalated.ID, escalated.Reason, escalated.Escalated = "escalated", model.ReasonUpdated, true
	lifted.ID, lifted.Unsilenced = "lifted", true
	sinktest.Send(t, sink, opened, update, escalated, sinktest.Silenced(opened), lifted, sinktest.Resolved(opened))
	var got []string
	for _, r := range receiver.Requests() {
		body := gjson.ParseBytes(r.Body)
		headline, _, _ := strings.Cut(body.Get("text").String(), "Reconcile")
		mentioned := strings.HasSuffix(body.Get("blocks.0.text.text").String(), "* <!here> <!subteam^S0123456> <@U0123456>")
		inChannel := !body.Get("thread_ts").Exists() || body.Get("reply_broadcast").Bool()
		got = append(got, fmt.Sprint(headline, mentioned, inChannel, strings.Contains(body.Get("blocks").String(), "wiki.example.com/reconcile-loop|Runbook")))
	}
	want := []string{
		"true true true", "Update: false false true", "Now critical: true true true",
		"Silenced: false false false", "No longer silenced: true true true", "Resolved: false true false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("mentioned, in the channel, with the runbook:\n got %q\nwant %q", got, want)
	}
	if note := read(t, receiver.Requests()[3]); !strings.Contains(note, "By ana, until") || !strings.Contains(note, "&lt;!channel&gt;") {
		t.Errorf("the silence reads %s", note)
	}
	if open(t, Config{Endpoint: receiver.Endpoint("")}, nil).Wants(sinktest.Silenced(opened)) {
		t.Error("with no threads, a silence would be posted in the channel")
	}
}

func TestAMentionThatWouldNotifyNobodyIsRefused(t *testing.T) {
	for _, mention := range []string{"@oncall", "everyone", "", "U0123456> <!channel"} {
		if err := (Config{Endpoint: sinks.Endpoint{URL: "https://example.com"}, Mention: []string{mention}}).Validate(); err == nil {
			t.Errorf("%q is taken", mention)
		}
	}
}

func TestAChangedChannelStartsANewThread(t *testing.T) {
	receiver, store := answering(t, 4), &sinktest.Store{Values: map[string][]byte{"thread.incident1": []byte("from-format-1")}}
	var threads []string
	for i, channel := range []string{"COLD", "COLD", "CNEW", "CNEW"} {
		cfg := bot(receiver.Endpoint(""))
		cfg.Channel = channel
		sinktest.Send(t, open(t, cfg, store), sinktest.Opened(sinktest.Alert("a")))
		threads = append(threads, gjson.GetBytes(receiver.Requests()[i].Body, "thread_ts").String())
	}
	if !slices.Equal(threads, []string{"from-format-1", "from-format-1", "", "3"}) {
		t.Errorf("posted in the threads %q", threads)
	}
}

func TestAnUpgradeIsNamedAtTheStartAndTheEnd(t *testing.T) {
	receiver := sinktest.NewReceiver(t)
	a := sinktest.Alert("a")
	a.Version = &model.Version{Previous: "example.com/w:v1.4.2", Image: "example.com/w:v1.5.0"}
	resolved := sinktest.Resolved(sinktest.Opened(a))
	resolved.Alerts[0].Version = &model.Version{Image: a.Version.Image, Next: "example.com/w:v1.5.1"}
	sinktest.Send(t, open(t, Config{Endpoint: receiver.Endpoint("")}, nil), sinktest.Opened(a), resolved)
	for i, want := range []string{"from v1.4.2 to v1.5.0", "from v1.5.0 to v1.5.1"} {
		if got := read(t, receiver.Requests()[i]); !strings.Contains(got, want) {
			t.Errorf("it lacks %q:\n%s", want, got)
		}
	}
}
