// Package model holds the types that every stage of loopwatch shares. Of the
// project's packages it imports only text.
package model
