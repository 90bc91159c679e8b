// Package e2e holds the tests that drive the real program, and their scripts. It has no code of its own.
package e2e
