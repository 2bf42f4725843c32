# Intel APX: the REX2 prefix and the integer instructions in EVEX, with every size of constant.
.macro forms suffix, first, second, constant
.irp operation, add\suffix, sub\suffix, and\suffix, xor\suffix
\operation \first, \second
\operation \constant, \second
\operation $1, 0x100(%r20, %r21, 4)
\operation \first, \second, \first
\operation \constant, 8(%r31), \second
{nf} \operation $1, \second
.endr
.irp operation, shl\suffix, ror\suffix
\operation $3, \second
\operation $3, \first, \second
\operation %cl, \first, \second
.endr
.irp operation, neg\suffix, not\suffix, inc\suffix
\operation \first
\operation (%r17), \second
.endr
test\suffix \constant, \first
mov\suffix \constant, \first
mov\suffix \first, 0x10(, %r18, 8)
{nf} mul\suffix \first
cteste\suffix {dfv=of} \constant, \first
ctestb\suffix {dfv=cf} \first, \second
ccmpe\suffix {dfv=} \constant, (%r16)
ccmpl\suffix {dfv=zf} $1, \first
.endm

.macro wide_forms suffix, first, second
imul\suffix \first, \second
imul\suffix $3, \first, \second
{nf} imul\suffix $3, \first, \second
{nf} imul\suffix $0x1234, (%r19), \second
shld\suffix $3, \first, \second
shld\suffix $3, \first, \second, \first
shrd\suffix $3, \first, \second, \first
shrd\suffix %cl, \first, \second, \first
cmove\suffix \first, \second
cmove\suffix \first, \second, \first
cfcmovb\suffix (%r16), \second
popcnt\suffix \first, \second
{nf} tzcnt\suffix \first, \second
bt\suffix $3, \first
movbe\suffix (%r16), \first
.endm

forms b, %r16b, %r25b, $0x12
forms w, %r16w, %r25w, $0x1234
forms l, %r16d, %r25d, $0x12345678
forms q, %r16, %r25, $0x12345678
wide_forms w, %r16w, %r25w
wide_forms l, %r16d, %r25d
wide_forms q, %r16, %r25
movabsq $0x123456789abcdef0, %r16
pushp %rbx
popp %r16
push2 %r16, %r17
pop2p %rax, %rbx
setzue %r16b
setz %r16b
rorxq $3, %r16, %r17
andnq %r16, %r17, %r18
movups (%r16), %xmm0
vmovups (%r16, %r17), %zmm0
urdmsr $0x1234, %r16
callq *%r16
callq *8(%r24)
jmpq *%r31
