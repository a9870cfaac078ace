package model

import "strings"

// ShortUser returns namespace/name for a service account's user name, and any other as it is.
func ShortUser(user string) string {
	if account, ok := strings.CutPrefix(user, "system:serviceaccount:"); ok {
		return strings.Replace(account, ":", "/", 1)
	}
	return user
}
