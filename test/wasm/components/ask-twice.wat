;; Asks the value of its first variable, which a restart can change, and then "Sure?".
(import "murmur:task/task@0.1.0" "request-input" (func $ask (param i32 i32 i32)))
(import "wasi:cli/environment@0.2.6" "get-environment" (func $environment (param i32)))
(data (i32.const 256) "Sure?")

(func $main (param i32 i32) (result i32)
  (call $environment (i32.const 0))
  (call $ask
    (i32.load offset=8 (i32.load (i32.const 0)))
    (i32.load offset=12 (i32.load (i32.const 0)))
    (i32.const 0))
  (call $say-stored (i32.const 0))
  (call $ask (i32.const 256) (i32.const 5) (i32.const 0))
  (call $say-stored (i32.const 0))
  (call $pass))
