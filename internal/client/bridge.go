package client

/*
// The client's package links librdkafka but does not export its header, so what is needed is declared here.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

typedef struct {
	int err;
	void *topic;
	int32_t partition;
	void *value;
	size_t value_len;
	void *key;
	size_t key_len;
	int64_t offset;
	void *opaque;
} sb_message;

extern void *rd_kafka_conf_new(void);
extern void rd_kafka_conf_destroy(void *conf);
extern int rd_kafka_conf_set(void *conf, const char *name, const char *value, char *errstr, size_t size);
extern void *rd_kafka_queue_new(void *rk);
extern void *rd_kafka_queue_get_consumer(void *rk);
extern void *rd_kafka_queue_get_partition(void *rk, const char *topic, int32_t partition);
extern void rd_kafka_queue_forward(void *from, void *to);
extern void rd_kafka_queue_io_event_enable(void *queue, int fd, const void *payload, size_t size);
extern void rd_kafka_queue_destroy(void *queue);
extern ssize_t rd_kafka_consume_batch_queue(void *queue, int timeout_ms, sb_message **messages, size_t size);
extern void rd_kafka_message_destroy(sb_message *m);
extern int64_t rd_kafka_message_timestamp(const sb_message *m, int *type);
extern int32_t rd_kafka_message_leader_epoch(const sb_message *m);
extern int rd_kafka_message_headers(const sb_message *m, void **headers);
extern int rd_kafka_header_get_all(const void *headers, size_t i, const char **name, const void **value, size_t *size);
extern const char *rd_kafka_topic_name(const void *topic);

enum { SB_BATCH = 1024, SB_NO_HEADERS = -156, SB_NO_MEMORY = -194 };

typedef struct {
	const char *name;
	size_t name_len;
	const void *value;
	size_t value_len;
} sb_header;

// What a message's struct does not show.
typedef struct {
	int64_t timestamp;
	int32_t epoch;
	int32_t header_count;
	int header_err;
	int32_t wire_len; // if not 0, the headers are the bytes that follow the value
} sb_detail;

// The start of the private struct around a message.
typedef struct {
	sb_message message;
	void *unused[6];
	int32_t wire_len;
	const char *wire;
} sb_private;

// The client's header parser allocates for every record, even one without headers, and takes a
// quarter of a drain's time. It keeps the unparsed bytes, which in a fetch follow the value. If the
// pointer is not exactly there, as with a null value or another layout, the parser does the job.
static int32_t sb_wire_headers(const sb_message *m) {
	const sb_private *p = (const sb_private *)m;
	return m->value && p->wire == (const char *)m->value + m->value_len && p->wire_len > 0 ? p->wire_len : 0;
}

typedef struct {
	size_t count;
	sb_message *messages[SB_BATCH];
	sb_detail details[SB_BATCH];
	sb_header *headers; // of all messages, in order
	size_t header_count, header_cap;
} sb_batch;

static int sb_list_headers(sb_batch *b, const sb_message *m, sb_detail *d) {
	void *headers;
	int err = rd_kafka_message_headers(m, &headers);
	if (err) return err == SB_NO_HEADERS ? 0 : err;
	for (sb_header h; !rd_kafka_header_get_all(headers, d->header_count, &h.name, &h.value, &h.value_len); d->header_count++) {
		if (b->header_count == b->header_cap) {
			size_t cap = b->header_cap * 2 + SB_BATCH;
			sb_header *grown = realloc(b->headers, cap * sizeof h);
			if (!grown) return SB_NO_MEMORY;
			b->headers = grown;
			b->header_cap = cap;
		}
		h.name_len = strlen(h.name);
		b->headers[b->header_count++] = h;
	}
	return 0;
}

static void sb_take(void *queue, sb_batch *b) {
	ssize_t n = rd_kafka_consume_batch_queue(queue, 0, b->messages, SB_BATCH);
	b->count = n > 0 ? n : 0;
	b->header_count = 0;
	for (size_t i = 0; i < b->count; i++) {
		const sb_message *m = b->messages[i];
		sb_detail *d = &b->details[i];
		*d = (sb_detail){0};
		if (m->err) continue;
		d->timestamp = rd_kafka_message_timestamp(m, NULL);
		d->epoch = rd_kafka_message_leader_epoch(m);
		d->wire_len = sb_wire_headers(m);
		if (!d->wire_len) d->header_err = sb_list_headers(b, m, d);
	}
}

static void sb_release(sb_batch *b) {
	for (size_t i = 0; i < b->count; i++) rd_kafka_message_destroy(b->messages[i]);
	b->count = 0;
}

static void sb_notify(void *queue, int fd) { rd_kafka_queue_io_event_enable(queue, fd, "!", 1); }
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"unsafe"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/springbok-kafka/springbok/seek"
)

// checkSetting asks librdkafka about one setting, without creating a client.
func checkSetting(key, value string) error {
	conf := C.rd_kafka_conf_new()
	defer C.rd_kafka_conf_destroy(conf)
	name, text := C.CString(key), C.CString(value)
	defer C.free(unsafe.Pointer(name))
	defer C.free(unsafe.Pointer(text))
	var reason [512]C.char
	if C.rd_kafka_conf_set(conf, name, text, &reason[0], C.size_t(len(reason))) != 0 {
		return errors.New(C.GoString(&reason[0]))
	}
	return nil
}

// nativeHandle returns the rd_kafka_t* inside a pointer to a client.
func nativeHandle(client any) (unsafe.Pointer, error) {
	handle := reflect.ValueOf(client).Elem().FieldByName("handle")
	if handle.Kind() == reflect.Struct {
		rk := handle.FieldByName("rk")
		if rk.Kind() == reflect.Pointer && !rk.IsNil() && rk.Type().Elem().Name() == "_Ctype_struct_rd_kafka_s" {
			return rk.UnsafePointer(), nil
		}
	}
	return nil, fmt.Errorf("%T has no field handle.rk of type *rd_kafka_t", client)
}

// batchReader takes records from a private queue, many for each cgo call.
type batchReader struct {
	rk      unsafe.Pointer
	records unsafe.Pointer // the private queue
	events  unsafe.Pointer // the queue behind Poll
	batch   *C.sb_batch
	bell    *os.File // librdkafka writes here when a queue stops being empty
	rung    chan struct{}
	out     collector
}

func newBatchReader(rk unsafe.Pointer, wake func()) (*batchReader, error) {
	heard, bell, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	r := &batchReader{
		rk:      rk,
		records: C.rd_kafka_queue_new(rk),
		events:  C.rd_kafka_queue_get_consumer(rk),
		batch:   (*C.sb_batch)(C.calloc(1, C.sizeof_sb_batch)),
		bell:    bell,
		rung:    make(chan struct{}),
	}
	C.sb_notify(r.records, C.int(bell.Fd()))
	C.sb_notify(r.events, C.int(bell.Fd()))
	go func() {
		defer close(r.rung)
		defer func() { _ = heard.Close() }()
		for rings := make([]byte, 64); ; wake() {
			if _, err := heard.Read(rings); err != nil {
				return
			}
		}
	}()
	return r, nil
}

func (r *batchReader) attach(tps []seek.TopicPartition) {
	for _, tp := range tps {
		topic := C.CString(tp.Topic)
		if queue := C.rd_kafka_queue_get_partition(r.rk, topic, C.int32_t(tp.Partition)); queue != nil {
			C.rd_kafka_queue_forward(queue, r.records)
			C.rd_kafka_queue_destroy(queue)
		}
		C.free(unsafe.Pointer(topic))
	}
}

func (r *batchReader) read(poll func() kafka.Event, room bool) ([]Fetch, bool) {
	// Attached partitions never reach Poll, so this serves events until there are none.
	poll()
	r.out.reset()
	if !room {
		return nil, false
	}
	C.sb_take(r.records, r.batch)
	count := int(r.batch.count)
	if count == 0 {
		return nil, false
	}
	defer C.sb_release(r.batch)

	headers := unsafe.Slice(r.batch.headers, r.batch.header_count)
	r.out.expect(r.size(headers))
	var last *C.sb_message
	for i, m := range r.batch.messages[:count] {
		if last == nil || m.topic != last.topic || m.partition != last.partition {
			r.out.begin(seek.TopicPartition{Topic: topicName(m.topic), Partition: int32(m.partition)})
		}
		last = m
		detail := &r.batch.details[i]
		own := headers[:detail.header_count]
		headers = headers[detail.header_count:]
		switch {
		case m.err != 0:
			r.out.interrupt(int64(m.offset), kafka.NewError(kafka.ErrorCode(m.err), string(view(m.value, m.value_len)), false))
		case detail.header_err != 0:
			r.out.interrupt(int64(m.offset), unreadableHeaders(kafka.ErrorCode(detail.header_err)))
		case detail.wire_len > 0 && !r.out.wireHeaders(view(unsafe.Add(m.value, m.value_len), C.size_t(detail.wire_len))):
			r.out.interrupt(int64(m.offset), unreadableHeaders(kafka.ErrBadMsg))
		default:
			for _, h := range own {
				r.out.header(view(unsafe.Pointer(h.name), h.name_len), view(h.value, h.value_len))
			}
			r.out.message(int64(m.offset), int32(detail.epoch), int64(detail.timestamp), view(m.key, m.key_len), view(m.value, m.value_len))
		}
	}
	return r.out.finish(), count == C.SB_BATCH
}

func (r *batchReader) size(headers []C.sb_header) int {
	var size C.size_t
	for i, m := range r.batch.messages[:r.batch.count] {
		size += m.key_len + m.value_len + C.size_t(r.batch.details[i].wire_len)
	}
	for _, h := range headers {
		size += h.name_len + h.value_len
	}
	return int(size)
}

// close must precede the client's Close, which waits for every queue handle.
func (r *batchReader) close() {
	for _, queue := range []unsafe.Pointer{r.records, r.events} {
		C.sb_notify(queue, -1)
		C.rd_kafka_queue_destroy(queue)
	}
	C.free(unsafe.Pointer(r.batch.headers))
	C.free(unsafe.Pointer(r.batch))
	_ = r.bell.Close()
	<-r.rung
}

func unreadableHeaders(code kafka.ErrorCode) kafka.Error {
	return kafka.NewError(code, "the record's headers cannot be read", false)
}

func topicName(topic unsafe.Pointer) string {
	if topic == nil {
		return ""
	}
	return C.GoString(C.rd_kafka_topic_name(topic))
}

// view is nil for a null pointer, which keeps null and empty apart.
func view(p unsafe.Pointer, size C.size_t) []byte {
	if p == nil {
		return nil
	}
	return unsafe.Slice((*byte)(p), size)
}
