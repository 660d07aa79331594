// Package hitless holds one seeded property for every driver: after each single step of
// an Ingress edit, every request gets its old answer or its new one.
//
// LOADLINE_SOAK=1 runs 10,000 sequences of edits. A subtest's name is its seed.
package hitless
