// Package model holds the types that every stage of loopwatch shares. It
// imports no other package of the project.
package model
