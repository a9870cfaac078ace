package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

func post(h http.Handler, target, form string, headers ...string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, target, strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	h.ServeHTTP(w, r)
	return w
}

func silencedSource(alerts int) *fakeSource {
	source := &fakeSource{alerts: failingAlike(alerts), operators: []model.Operator{seen("certs/cert-operator")}, silences: []model.Silence{{
		ID: "s1", Status: model.SilenceActive, Match: model.SilenceMatch{Namespace: "team-0000"},
		Author: "ana", Comment: "fixed soon", ExpiresAt: testNow().Add(4 * time.Hour), Alerts: 1,
	}}}
	source.alerts[0].SilencedBy = []string{"s1"}
	return source
}

func TestASilencedIncidentIsShownWithItsReasonAndIsNotHealth(t *testing.T) {
	source := silencedSource(1)
	expect(t, getPage(t, source, "/"), "<h1>1 incident silenced, and no other firing</h1>", "“fixed soon”", "ana", "ends in 4h", "!verdict good")
	expect(t, getPage(t, source, "/operators"), ">1 alert silenced<", "!alert firing", "!nothing found")
	expect(t, getPage(t, source, "/fleet"), ">1 silenced<", "!nothing found")
	expect(t, getPage(t, source, "/alerts/cert-0000"), "<strong>Silenced.</strong>", "namespace=team-0000", `action="../silences/s1/expire"`)
	expect(t, getPage(t, source, "/silences"), "“fixed soon”", "Covers 1 firing alert", `action="./silences/s1/expire"`)

	source = silencedSource(2)
	expect(t, getPage(t, source, "/"), "<h1>1 incident firing</h1>", "partly silenced", `href="alerts/cert-0001"`)
	expect(t, getPage(t, source, "/operators"), ">1 alert silenced<", ">1 alert firing<")
}

func TestFormsLeadBackToWhereTheyWere(t *testing.T) {
	source := silencedSource(1)
	for _, c := range []struct{ target, form, location string }{
		{"/silences", "cluster=eu&name=orders&duration=4h", "./silences"},
		{"/silences/s1/expire", "alert=cert-0000", "./../../alerts/cert-0000"},
		{"/silences/s1/expire", "alert=//elsewhere.example/", "./../../alerts/%2F%2Felsewhere.example%2F"},
	} {
		if w := post(handler(source), c.target, c.form, "Authorization", "Basic YW5hOnB3"); w.Code != http.StatusSeeOther || w.Header().Get("Location") != c.location {
			t.Errorf("%s: %d to %q, want %q", c.target, w.Code, w.Header().Get("Location"), c.location)
		}
	}
	want := model.SilenceRequest{Match: model.SilenceMatch{Cluster: "eu", Name: "orders"}, Duration: "4h", Author: "ana"}
	if len(source.requests) != 1 || source.requests[0] != want || len(source.lifted) != 2 || source.lifted[0] != "s1" {
		t.Errorf("added %+v and lifted %v", source.requests, source.lifted)
	}
}

func TestARefusedFormKeepsWhatWasTyped(t *testing.T) {
	source := &fakeSource{writeErr: model.Refuse(model.ErrInvalid, "duration: it needs a unit")}
	w := post(handler(source), "/silences", "name=orders&duration=4&comment=a+long+reason")
	if w.Code != http.StatusBadRequest {
		t.Errorf("status %d", w.Code)
	}
	expect(t, w.Body.String(), "it needs a unit", `value="orders"`, `value="a long reason"`, "!if-target", "!refresh")
	expect(t, post(handler(source), "/silences/s1/expire", "").Body.String(), "Nothing was changed", "it needs a unit")
	expect(t, post(handler(source), "/silences", "comment="+strings.Repeat("x", maxWriteBytes)).Body.String(), "the form cannot be read")
}

func TestFormsAreNeitherOfferedNorTakenWhereWritingIsOff(t *testing.T) {
	source := silencedSource(1)
	readOnly := New(source, Options{Now: testNow})
	for _, target := range []string{"/alerts/cert-0000", "/silences"} {
		expect(t, get(readOnly, target).Body.String(), "set http.ui_auth", "fixed soon", `!method="post"`)
	}
	for _, target := range []string{"/silences", "/silences/s1/expire"} {
		for _, w := range []*httptest.ResponseRecorder{
			post(readOnly, target, "name=a&duration=1h"), post(handler(source), target, "name=a&duration=1h", "Sec-Fetch-Site", "cross-site"),
		} {
			if w.Code != http.StatusForbidden || len(source.requests)+len(source.lifted) > 0 {
				t.Errorf("%s: status %d, added %v, lifted %v", target, w.Code, source.requests, source.lifted)
			}
		}
	}
}
