package slack

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
)

const maxMentions = 20

// mentionSetting takes an id as Slack's "Copy member ID" gives it, or as it is written in a message.
var mentionSetting = regexp.MustCompile(`^<?[@!]?(?:subteam\^)?(here|channel|[UWS][A-Z0-9]{6,20})>?$`)

// mentions returns the markup that notifies those whom the settings name.
func mentions(settings []string) (string, error) {
	if len(settings) > maxMentions {
		return "", fmt.Errorf("mention: it lists more than %d; use a user group", maxMentions)
	}
	var all []string
	var errs []error
	for _, setting := range settings {
		switch match := mentionSetting.FindStringSubmatch(strings.TrimSpace(setting)); {
		case match == nil:
			errs = append(errs, fmt.Errorf("mention: %q notifies nobody; use here, channel, or the id of a member (U…) or a user group (S…), and not a name", setting))
		case match[1] == "here", match[1] == "channel":
			all = append(all, "<!"+match[1]+">")
		case match[1][0] == 'S':
			all = append(all, "<!subteam^"+match[1]+">")
		default:
			all = append(all, "<@"+match[1]+">")
		}
	}
	return strings.Join(all, " "), errors.Join(errs...)
}

// needsAttention reports whether a message should reach people who do not follow its thread.
func needsAttention(n model.Notification) bool {
	return n.Reason == model.ReasonOpened || n.Escalated || n.Unsilenced
}
