package notify

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestValidateNamesEachKey(t *testing.T) {
	if err := DefaultConfig().Validate(); err != nil {
		t.Fatal(err)
	}
	err := Config{ExternalURL: "x", GroupWait: time.Minute, ReminderInterval: -1}.Validate()
	for _, key := range []string{"external_url", "group_wait", "follow_up_interval", "reminder_interval"} {
		if err == nil || !strings.Contains(err.Error(), "notify."+key+": ") {
			t.Errorf("%v lacks %s", err, key)
		}
	}
}

func TestLinksReportEveryMistake(t *testing.T) {
	err := Config{ExternalURL: "loopwatch:9880", LogsURL: "javascript:{pod}"}.Validate()
	for _, want := range []string{"notify.external_url: ", "notify.logs_url: {pod} is not a placeholder", "notify.logs_url: give a full address"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v lacks %q", err, want)
		}
	}
}

func TestUnderNamesEachMistake(t *testing.T) {
	err := Under("a", errors.Join(errors.New("x: bad"), errors.Join(errors.New("y: bad"))))
	if err.Error() != "a.x: bad\na.y: bad" || Under("a", nil) != nil {
		t.Errorf("got %q", err)
	}
}
