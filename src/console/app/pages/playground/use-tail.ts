import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

const NEAR_PX = 40;

interface Tail<Scroller> {
  readonly ref: RefObject<Scroller | null>;
  onScroll(): void;
}

/**
 * Props that keep a scrolling element at its end as it grows, unless the reader has scrolled back.
 * A change of `occasion` takes it to the end even then.
 */
export function useTail<Scroller extends HTMLElement>(occasion?: unknown): Tail<Scroller> {
  const ref = useRef<Scroller>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    isAtEnd.current = true;
  }, [occasion]);
  useLayoutEffect(() => {
    if (isAtEnd.current) ref.current?.scrollTo(0, ref.current.scrollHeight);
  });
  const onScroll = (): void => {
    const { scrollTop, clientHeight, scrollHeight } = ref.current as Scroller;
    isAtEnd.current = scrollTop + clientHeight > scrollHeight - NEAR_PX;
  };
  return { ref, onScroll };
}
