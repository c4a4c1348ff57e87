declare namespace App {
  interface PageState {
    /** The viewer is open over the timeline, so Back closes it. */
    viewingPhoto?: boolean;
  }
}
