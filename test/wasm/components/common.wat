;; Follows each component's own text, which defines `$main`. Its parameters are the text of the one
;; argument in {"x":"…"}, and its result is that of `$pass` or `$fail`.
;;
;; Memory: 0 is where imports return to, 64 the result, 256 constants, 1024 the result's text.

(memory (export "memory") 1)
(global $free (mut i32) (i32.const 8192))
(global $said (mut i32) (i32.const 0))

(func (export "cabi_realloc") (param i32 i32 i32) (param $size i32) (result i32)
  (global.get $free)
  (global.set $free
    (i32.and (i32.add (i32.add (global.get $free) (local.get $size)) (i32.const 7)) (i32.const -8))))

(func (export "murmur:tool/run@0.1.0#run")
  (param i32) (param $json i32) (param $length i32) (param i32 i32 i32) (result i32)
  (call $main (i32.add (local.get $json) (i32.const 6)) (i32.sub (local.get $length) (i32.const 8))))

;; Adds text to the result.
(func $say (param $text i32) (param $length i32)
  (memory.copy (i32.add (i32.const 1024) (global.get $said)) (local.get $text) (local.get $length))
  (global.set $said (i32.add (global.get $said) (local.get $length))))

;; Adds the string whose address and length are stored at `$at`.
(func $say-stored (param $at i32)
  (call $say (i32.load (local.get $at)) (i32.load offset=4 (local.get $at))))

(func $pass (result i32)
  (i32.store8 (i32.const 80) (i32.const 1))
  (i32.store (i32.const 84) (i32.const 1024))
  (i32.store (i32.const 88) (global.get $said))
  (i32.const 64))

(func $fail (param $text i32) (param $length i32) (result i32)
  (call $say (local.get $text) (local.get $length))
  (i32.store8 (i32.const 64) (i32.const 1))
  (call $pass))
