// Package deploytest tests what users deploy: the image, the compose stack, the
// Helm chart, the dashboard and the Prometheus rules. It holds only tests, and
// each skips where a program that it needs is missing.
package deploytest
