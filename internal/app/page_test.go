package app

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/loopwatch/loopwatch/internal/demo"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify/delivery"
	"github.com/loopwatch/loopwatch/internal/secret"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/testing/browsertest"
	"github.com/loopwatch/loopwatch/internal/testing/sinktest"
)

func TestASilencesWholePathInChromium(t *testing.T) {
	t.Parallel()
	b := browsertest.Start(t)
	slack, alertmanager, cfg := sinktest.NewReceiver(t), sinktest.NewReceiver(t), testConfig(t)
	cfg.Sinks.Add(delivery.URLs{Slack: slack.Endpoint("/slack").URL, Alertmanager: alertmanager.Endpoint("").URL})
	cfg.Notify.ExternalURL = "http://loopwatch.example"
	r := start(t, cfg)
	var messages []string
	awaitSlack := func(count int) {
		r.await(fmt.Sprint("message ", count), func() bool {
			messages = nil
			for _, request := range slack.Requests() {
				messages = append(messages, string(request.Body))
			}
			return len(messages) >= count
		})
	}
	r.ingest("eu", "queue-operator", loopOn("orders"))
	awaitSlack(1)
	link := regexp.MustCompile(`loopwatch\.example(/alerts/\w+#silence)\|Silence`).FindStringSubmatch(messages[0])
	if link == nil {
		t.Fatalf("the message has no link to the form: %s", messages[0])
	}

	r.await("Alertmanager to hear of the alert", func() bool { return len(alertmanager.Requests()) >= 1 })

	b.Open(r.URL() + link[1])
	b.Type("#comment", "fixed in v2")
	b.Follow("#for-7d")
	// A silence that ends before the correlator's next tick reaches no sink, and then neither does its end.
	r.await("Alertmanager to hear of the silence", func() bool { return len(alertmanager.Requests()) >= 2 })
	b.Expect(`$("[id^=about-]").innerText`, "Silenced. “fixed in v2” · anonymous · ends in 7d")
	b.Follow("#tab-incidents")
	b.Expect(`[$("h1").innerText, $("#silenced").innerText.includes("fixed in v2")]`, "1 incident silenced, and no other firing,true")
	b.Follow("#tab-silences")
	b.Follow("[id^=expire-]")
	b.Expect(`[$("#active p").innerText, $("#expired").innerText.includes("fixed in v2"), ...faults]`, "Nothing is silenced.,true")
	awaitSlack(2)
	if !strings.Contains(messages[1], "No longer silenced") {
		t.Errorf("after the silence expired, Slack got %s", messages[1])
	}

	b.DisableScripts()
	b.Follow("#tab-incidents")
	b.Follow("#firing a.row")
	b.Expect(`[typeof refresh, $("#silence").checkVisibility(), $(".copy").checkVisibility()]`, "undefined,false,false")
	b.Click("#to-silence")
	// After the jump within the page, Follow can return before the form is answered, so these wait for what the next page shows.
	b.Click("#for-1h")
	b.WaitFor("body:has([id^=expire-]) footer")
	if silences := list[model.Silence](r, "/api/v1/silences"); len(silences) != 2 || silences[0].Alerts != 1 {
		t.Errorf("after two clicks, the silences are %+v", silences)
	}
	b.Click("[id^=expire-]")
	b.WaitFor("body:not(:has([id^=expire-])) footer")
	b.Expect(`[$("h1").innerText.endsWith("orders"), $("[id^=about-]")]`, "true,")
}

func TestFormsNeedThePagesCredential(t *testing.T) {
	t.Parallel()
	cfg := testConfig(t)
	cfg.HTTP.UIAuth.Token = secret.Value("for-people")
	r := start(t, cfg)
	for _, path := range []string{"/silences", "/silences/id/expire", "/dismissals"} {
		if status, _ := r.request(http.MethodPost, path, "name=a&duration=1h"); status != http.StatusUnauthorized {
			t.Errorf("%s with no credential: %d", path, status)
		}
	}
}

func TestAWorkloadThatIsPassedOverIsListedUntilItIsAdmitted(t *testing.T) {
	t.Parallel()
	r := start(t, testConfig(t))
	shop, now := model.Source{Cluster: "eu", Namespace: "shop", Pod: "storefront-0"}, time.Now()
	r.send(shop, []model.Record{{Time: now, Line: "GET /cart 200"}})
	if listed := r.get("/api/v1/skipped"); !strings.Contains(listed, `"name":"eu/shop/storefront"`) || !strings.Contains(listed, `"setting":"operators.include"`) {
		t.Errorf("the list is %s", listed)
	}
	r.await("the page to say so", func() bool { return strings.Contains(r.get("/"), "Logs arrive, but none from an operator") })
	r.send(shop, demo.New(1, now).Until(now)[:50])
	if listed := r.get("/api/v1/skipped"); listed != "[]\n" {
		t.Errorf("once it logs as an operator, the list is %s", listed)
	}
}

// countingStore counts its writes.
type countingStore struct {
	sinktest.Store
	puts int
}

func (s *countingStore) Put(ctx context.Context, key string, value []byte) error {
	s.puts++
	return s.Store.Put(ctx, key, value)
}

func TestReplicasShareWhatTheyPassOver(t *testing.T) {
	active, err := loadRules(nil, prometheus.NewRegistry())
	if err != nil {
		t.Fatal(err)
	}
	admission, store, now := testConfig(t).Engine.Admission(active.current.Load()), &countingStore{}, time.Now()
	metrics := newEngineMetrics(prometheus.NewRegistry())
	first, second := newIntake(source.NewDoor(nil), 1<<20, metrics.evictions), newIntake(source.NewDoor(nil), 1<<20)
	hear := func(in *intake, workload string) (dropped int) {
		batch := model.Batch{Source: model.Source{Workload: workload}, Records: []model.Record{{Line: "GET /"}}}
		if _, err := in.door.Pass(t.Context(), []model.Batch{batch}, admission, now, nil); err != nil {
			t.Fatal(err)
		}
		if dropped, err = in.share(t.Context(), store, now); err != nil {
			t.Fatal(err)
		}
		return dropped
	}
	expect := func(in *intake, want string, puts int) {
		t.Helper()
		var got []string
		all := in.read(t.Context(), store, now)
		for _, s := range all.Skipped {
			got = append(got, s.Name)
		}
		for _, l := range all.Losses {
			got = append(got, l.Reason)
		}
		if strings.Join(got, " ") != want || store.puts != puts {
			t.Errorf("listed %q after %d writes, want %q after %d", got, store.puts, want, puts)
		}
	}
	metrics.evictedObjects.Inc()
	hear(first, "cart")
	hear(second, "web")
	expect(second, "cart web object", 2)

	now = now.Add(time.Minute)
	hear(first, "cart")
	expect(first, "cart web object", 2)

	store.Values[intakeKey] = []byte("damaged")
	hear(first, "cart")
	expect(second, "cart web object", 3)

	now = now.Add(intakeRetention)
	hear(second, "web")
	expect(first, "web", 4)

	second.maxBytes = 150
	if dropped := hear(second, "api"); dropped != 1 {
		t.Errorf("with room for one workload, %d were dropped", dropped)
	}
	expect(second, "api web", 5)
}
