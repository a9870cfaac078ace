package detectors

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
)

// This file turns the well-known errors of the API server and the network into
// advice. An error is untrusted log text, so only valid names and known kinds are taken from it.

var (
	quotedObject = regexp.MustCompile(`(?:([A-Za-z][A-Za-z0-9]*)(?:\.([a-z0-9.-]+))? )?"([^" ]+)"$`)
	forbidden    = regexp.MustCompile(`is forbidden: User "([^"]+)" cannot (\w+) resource "([^"/]+)(?:/([^"]+))?"(?: in API group "([^"]*)")?(?: in the namespace "([^"]+)")?`)
	invalidField = regexp.MustCompile(`" is invalid: \[?([\w.\[\]/-]+):`)
	webhookName  = regexp.MustCompile(`(?:admission|failed calling) webhook "([a-z0-9.-]+)"`)
	// The API server calls a webhook at https://SERVICE.NAMESPACE.svc.
	webhookService = regexp.MustCompile(`https://([a-z0-9-]+)\.([a-z0-9-]+)\.svc\b`)
)

// unescaped removes the backslashes that each layer of logging has put before an error's quotes.
func unescaped(err string) string {
	for strings.Contains(err, `\"`) {
		err = strings.ReplaceAll(err, `\"`, `"`)
	}
	return err
}

func containsAny(s string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(s, phrase) })
}

// objectBefore reads the object that an error names just before a phrase, as in
// `deployments.apps "web" not found`. The word before the name is taken for a
// kind or a resource only if it is a built-in one, or comes with its API group.
func objectBefore(err, phrase string) model.Object {
	head, _, found := strings.Cut(unescaped(err), phrase)
	match := quotedObject.FindStringSubmatch(head)
	if !found || match == nil || !kubectl.IsName(match[3]) {
		return model.Object{}
	}
	word, group, name := match[1], match[2], match[3]
	for _, spelt := range []model.Object{{Group: group, Kind: word}, {Group: group, Resource: word}} {
		if builtin, ok := model.BuiltinKindOf(spelt); ok {
			return model.Object{Kind: builtin.Kind, Name: name}
		}
	}
	switch {
	case !strings.Contains(group, "."):
		return model.Object{Name: name}
	case word == strings.ToLower(word):
		return model.Object{Group: group, Resource: word, Name: name}
	}
	return model.Object{Group: group, Kind: word, Name: name}
}

// adviseOnError returns the next step for an error of an object, which ref refers to.
// If the error is not a well-known one, the advice is general and starts with outlook.
func adviseOnError(err, outlook string, object model.Object, ref kubectl.Ref) string {
	err = unescaped(err)
	has := func(phrases ...string) bool { return containsAny(err, phrases...) }
	missing := objectBefore(err, " not found")
	switch {
	case has(`" is invalid: `):
		return adviseOnInvalid(err, object, ref)
	case forbidden.MatchString(err):
		return adviseOnForbidden(forbidden.FindStringSubmatch(err))
	case webhookName.MatchString(err):
		return adviseOnWebhook(err)
	case missing.Kind != "" || missing.Resource != "":
		return kubectl.Sentences(fmt.Sprintf("It needs %s, which was not found. Create it, or check whether the spec names the right one.", missing),
			kubectl.Child(missing, object).List().Offer("See what there is with %s."))
	case has("no matches for kind", "could not find the requested resource"):
		return "The API server does not serve a kind or version that the operator asks for. " + kubectl.APIResources.Offer("Compare the error with %s.")
	case has("exceeded quota"):
		quotas := kubectl.Child(model.Object{Kind: "ResourceQuota"}, object)
		return kubectl.Sentences("A quota stops the request.", quotas.List().Offer("See what is used with %s."))
	case has("connection refused", "connection reset", "i/o timeout", "no such host", "no route to host"):
		return "The operator cannot reach the address in the error. Check that what should answer there is running, and that no network policy stands between them."
	case has("x509:"):
		return "A certificate is refused. Check its expiry, its names, and the CA that the operator trusts."
	}
	look := ref.Describe().Offer("Read the error against the object's spec, status and Events: %s.")
	if look == "" {
		look = kubectl.Sentences("Start from the error's text.", ref.Events().Offer("See the object's Events with %s."))
	}
	return outlook + " " + look
}

func adviseOnForbidden(match []string) string {
	user, verb, resource, subresource, group, namespace := match[1], match[2], match[3], match[4], match[5], match[6]
	if group != "" {
		resource += "." + group
	}
	return kubectl.Sentences("The operator lacks a permission: add it to the operator's role.",
		kubectl.CanI(user, verb, resource, subresource, namespace).Offer("Confirm it with %s."))
}

func adviseOnWebhook(err string) string {
	webhook := webhookName.FindStringSubmatch(err)[1]
	if !strings.Contains(err, "failed calling webhook") {
		return fmt.Sprintf("The webhook %s refuses the request, for the reason in the error. ", webhook) + kubectl.Webhooks.Offer("Find it with %s.")
	}
	look := kubectl.Webhooks.Offer("Find it with %s.")
	if match := webhookService.FindStringSubmatch(err); match != nil {
		service := kubectl.Object(model.Object{Kind: "Service", Namespace: match[2], Name: match[1]}, false)
		look = service.Describe().Offer("See whether its Service is there and has endpoints with %s.")
	}
	return kubectl.Sentences(fmt.Sprintf("The API server cannot call the webhook %s.", webhook), look)
}

func adviseOnInvalid(err string, object model.Object, ref kubectl.Ref) string {
	refused, field := objectBefore(err, " is invalid: "), "a field"
	if match := invalidField.FindStringSubmatch(err); match != nil {
		field = match[1]
	}
	name := cmp.Or(refused.String(), "an object")
	current := kubectl.Child(refused, object).Get().Offer("Compare %s with what the operator wants.")
	switch {
	case refused.Kind == "StatefulSet" && strings.Contains(err, "updates to statefulset spec"):
		return kubectl.Sentences(fmt.Sprintf("The API server forbids this update to %s: only the fields that the error lists may change.", name), current,
			"Undo the change that led to it, or delete the StatefulSet while orphaning its pods, so that the operator creates it anew.")
	case containsAny(err, "immutable", "Forbidden"):
		return kubectl.Sentences(fmt.Sprintf("The API server forbids changing %s of %s.", field, name), current, "Undo that change, or have the object created anew.")
	}
	return kubectl.Sentences(fmt.Sprintf("The API server refuses the value of %s in %s.", field, name), ref.Get().Offer("Find the setting that it comes from in %s."))
}
