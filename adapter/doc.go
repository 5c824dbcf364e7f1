// Package adapter wraps handlers: to retry, filter, decode, route, intercept and
// limit their records.
//
//	h := adapter.Retrying(
//		adapter.Filtering(adapter.JSON(placeOrder), isTestOrder),
//		retry.Policy{Attempts: 5, Recover: retry.DeadLetter(tmpl)})
//
// Adapters stack in any order, and each has a twin for batch handlers. All six
// seek hooks reach every layer. In the manual ack modes, an adapter acks the
// records that it filters or recovers.
package adapter
