;; "env" lists its variables' names, "socket" opens one, and anything else is a host to send GET to.
(import "wasi:cli/environment@0.2.6" "get-environment" (func $environment (param i32)))
(import "wasi:sockets/tcp-create-socket@0.2.6" "create-tcp-socket" (func $socket (param i32 i32)))
(import "wasi:http/types@0.2.6" "[constructor]fields" (func $headers (result i32)))
(import "wasi:http/types@0.2.6" "[constructor]outgoing-request" (func $request (param i32) (result i32)))
(import "wasi:http/types@0.2.6" "[method]outgoing-request.set-scheme"
  (func $scheme (param i32 i32 i32) (result i32)))
(import "wasi:http/types@0.2.6" "[method]outgoing-request.set-authority"
  (func $authority (param i32 i32 i32 i32) (result i32)))
(import "wasi:http/types@0.2.6" "[method]outgoing-request.set-path-with-query"
  (func $path (param i32 i32 i32 i32) (result i32)))
(import "wasi:http/outgoing-handler@0.2.6" "handle" (func $send (param i32 i32 i32 i32)))
(import "wasi:http/types@0.2.6" "[method]future-incoming-response.subscribe"
  (func $subscribe (param i32) (result i32)))
(import "wasi:io/poll@0.2.6" "[method]pollable.block" (func $wait (param i32)))
(data (i32.const 256) "/")
(data (i32.const 272) "denied")
(data (i32.const 288) "done")

(func $main (param $x i32) (param $length i32) (result i32)
  (local $request i32)
  (if (i32.eq (i32.load8_u (local.get $x)) (i32.const 0x65)) (then (return (call $list-variables))))
  (if (i32.eq (i32.load8_u (local.get $x)) (i32.const 0x73))
    (then (call $socket (i32.const 0) (i32.const 0)))
    (else
      (local.set $request (call $request (call $headers)))
      (drop (call $scheme (local.get $request) (i32.const 1) (i32.const 0)))
      (drop (call $authority (local.get $request) (i32.const 1) (local.get $x) (local.get $length)))
      (drop (call $path (local.get $request) (i32.const 1) (i32.const 256) (i32.const 1)))
      (call $send (local.get $request) (i32.const 0) (i32.const 0) (i32.const 0))
      (if (i32.eqz (i32.load8_u (i32.const 0)))
        (then (call $wait (call $subscribe (i32.load (i32.const 4))))))))
  (if (i32.load8_u (i32.const 0)) (then (return (call $fail (i32.const 272) (i32.const 6)))))
  (call $say (i32.const 288) (i32.const 4))
  (call $pass))

(func $list-variables (result i32)
  (local $index i32)
  (call $environment (i32.const 0))
  (loop $next
    (call $say (i32.const 256) (i32.const 1))
    (if (i32.lt_u (local.get $index) (i32.load (i32.const 4))) (then
      (call $say-stored (i32.add (i32.load (i32.const 0)) (i32.shl (local.get $index) (i32.const 4))))
      (local.set $index (i32.add (local.get $index) (i32.const 1)))
      (br $next))))
  (call $pass))
