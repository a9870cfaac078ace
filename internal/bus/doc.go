// Package bus is loopwatch's use of NATS JetStream, embedded or external: it
// stores log lines, runs the detectors over them, and queues what they report.
//
// Lines are appended to one stream per partition. A partition's owner feeds
// them to a [Machine], commits the machine's state together with its position
// and the notifications it has made, and only then publishes those and purges
// the lines. Each sink reads the notifications at its own pace.
//
// Replicas share partitions and other jobs by listening to each other's
// heartbeats. Two of them can believe for a moment that they own the same job.
// That is safe because every job's progress is a [Position], which only its
// latest claimant can write.
package bus
