package audit

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/testing/audittest"
)

func BenchmarkDecode(b *testing.B) {
	template := `"template":{"spec":{"containers":[` + strings.Repeat(`{"name":"main","image":"example.com/web:v1","args":["--port","80"]},`, 20) + "{}]}}"
	log := audittest.Repeat(0, time.Second, 1000, func(i int) audittest.Log {
		object := audittest.Object("Deployment", i, fmt.Sprintf(`"spec":{"replicas":%d,%s}`, i%2, template))
		return audittest.Log{
			{User: operator, Verb: "get", Object: "apps/deployments:shop/web"},
			{User: operator, Verb: "update", Object: "apps/deployments:shop/web", Sent: i, Body: object, Reply: object},
		}
	})
	for name, file := range map[string]string{"bodies": log.Text(), "metadata": log.WithoutBodies().Text()} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(file)))
			b.ReportAllocs()
			d := NewDecoder(func(*Event) {})
			for b.Loop() {
				d.Decode(file, 1)
			}
		})
	}
}
